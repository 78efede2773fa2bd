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
