# An FPGA pipeline with hls4ml's defaults. To use your own settings, add
# `--set hls.config_file=hls4ml_config.yml`.
version: 1
machine: hls
name: hls4ml
accuracy: >-
  median II error under 5% for each kind of layer, on the synthesis reports that the rules were drawn
  from, which is no validation; no report has PF above 1

clock: 200MHz
hls:
  rules: current
  io_type: io_parallel
  strategy: latency
  reuse_factor: 1
  parallelization_factor: 1
