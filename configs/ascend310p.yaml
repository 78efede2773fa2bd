# Huawei's Ascend 310P3, from CANN's platform files (reports/README.md). Their rates have no unit;
# we read them as bytes a cycle and core. The DDR's rate is from the press.
version: 1
machine: cube
name: ascend310p
accuracy: >-
  median FPS error 7% (90th percentile 18%) on the 60 figures that five values are fitted to;
  cross-validated 10% (33%), leaving out whole families; int8 and the gain from fusion are unmeasured
spread: {low: 0.75, high: 1.17}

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

cost.nonlinear: 10  # A SiLU in the profile of a 310B4

# These and the spread are from the search of release 0.2.0. This command finds a minimum close by,
# with the same cross-validated median:
#   gpnpu-sim calibrate ascend310p reports/ascend_models.csv reports/ascend_families.csv
#     --from-defaults --folds 8 --members 0
#     --fit cost.issue,cost.unaligned,l2.latency,task.model_start,aicpu.element
cost.issue: 136
cost.unaligned: 69.7
l2.latency: 211
task.model_start: 111us
aicpu.element: 31.1ns

origins:
  assumed: [ddr.efficiency, compiler.resident_weights, compiler.slice_batch, cost.nonlinear]
  fitted: [cost.issue, l2.latency, task.model_start, cost.unaligned, aicpu.element]
