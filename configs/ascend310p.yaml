# Huawei's Ascend 310P3, from CANN's platform files (reports/README.md). Their rates have no unit;
# we read them as bytes a cycle and core. The DDR's rate is from the press.
version: 1
machine: cube
name: ascend310p
accuracy: >-
  ACC

clock: 1060MHz
cores: 8
l2:
  size: 16MiB
ddr:
  bandwidth: 204GB/s

# From: gpnpu-sim calibrate ascend310p reports/ascend_models.csv --from-defaults
cost.issue: 126
l2.latency: 124
task.model_start: 113us
ddr.efficiency: 0.98

origins:
  fitted: [cost.issue, l2.latency, task.model_start, ddr.efficiency]
