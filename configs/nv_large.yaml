# NVIDIA's open NVDLA in its largest size, as on the RTL bench of reports/README.md: a memory that takes
# one beat a cycle each way, int8 inputs and outputs, and no time for the host.
# `gpnpu-sim configs/nv_large.yaml --show-config` also lists the keys that keep their defaults.
version: 1
machine: npu
name: nv_large
accuracy: >-
  against RTL, a layer's cycles have a median error of 1% (90th percentile 4%), and whole networks
  are within 2%. Two latencies are fitted, on nv_small alone. The fallback is unmeasured

clock: 1GHz
technology:
  node: 16nm
array:
  channels: 64
  kernels: 32
atom: 32
buffer:
  banks: 16
  entries: 512
fetch:
  width: 32
output_stage:
  width: 16
  input_queue: 256
  operand_queue: 256
pooling:
  width: 8
  queue: 256
ddr:
  read_bandwidth: 32GB/s
  write_bandwidth: 32GB/s
  latency: 32ns
  posted_writes: true

# From: gpnpu-sim calibrate nv_large reports/nvdla_small_layers.csv --fit layer.latency,delivery.latency
#   --from-defaults --members 0 --folds 0
layer:
  latency: 81.1
delivery:
  latency: 37.8

origins:
  published: [ddr.latency, ddr.posted_writes]
  assumed: [technology.node]
  fitted: [layer.latency, delivery.latency]
