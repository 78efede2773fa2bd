# Huawei's Ascend 310P3, from CANN's platform files (reports/README.md). Their rates have no unit;
# we read them as bytes a cycle and core. The DDR's rate is from the press.
version: 1
machine: cube
name: ascend310p
accuracy: >-
  on a new family of networks expect a median FPS error of 14% (90th percentile 26%), as on 12 figures
  that no fit saw. It may be more, as the model was improved where it missed those. Fitted: error 6%
  (90th percentile 20%) on the 60 figures of two Ascend chips. int8 and the gain from fusion are
  unmeasured
spread: {low: 0.81, high: 1.30}  # Errors of 23% each way, the 90th percentile of the cross-validation below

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

# These are what this command finds:
#   gpnpu-sim calibrate ascend310p reports/ascend_models.csv reports/ascend_families.csv
#     --from-defaults --folds 4 --members 0
#     --fit cost.issue,cost.unaligned_row,l2.latency,task.model_start,aicpu.element
cost.issue: 130
cost.unaligned_row: 101
l2.latency: 186
task.model_start: 118us
aicpu.element: 29.9ns

origins:
  assumed: [ddr.efficiency, compiler.resident_weights, compiler.slice_batch, cost.nonlinear]
  fitted: [cost.issue, l2.latency, task.model_start, cost.unaligned_row, aicpu.element]
