# Huawei's Ascend 310P3, from CANN's platform files (reports/README.md). Their rates have no unit;
# we read them as bytes a cycle and core. The DDR's rate is from the press.
version: 1
machine: cube
name: ascend310p
accuracy: >-
  median FPS error 4% (90th percentile 7%) on the 25 figures of six classifiers that four values are
  fitted to, cross-validated 4% (11%); other kinds of network, and the gain from fusion, are unmeasured

clock: 1060MHz
cores: 8
l2:
  size: 16MiB
ddr:
  bandwidth: 204GB/s
  efficiency: 0.9  # What LPDDR4X sustains on long reads and writes, by reports/dram_patterns.csv
compiler:
  resident_weights: true
  slice_batch: false

cost.issue: 125
cost.nonlinear: 10
cost.unaligned: 80
l2.latency: 106
task.model_start: 118us
aicpu.element: 25ns

origins:
  fitted: [cost.issue, l2.latency, task.model_start, cost.unaligned, aicpu.element]
