# An FPGA pipeline with hls4ml's defaults. To use your own settings, add
# `--set hls.config_file=hls4ml_config.yml`.
version: 1
machine: hls
name: hls4ml
accuracy: >-
  replays closed forms: median II error under 4% for each kind of layer, with large outliers, on the
  synthesis reports that those were drawn from, which is no validation; no report has PF above 1

clock: 200MHz
hls:
  rules: current
  io_type: io_parallel
  strategy: latency
  reuse_factor: 1
  parallelization_factor: 1
