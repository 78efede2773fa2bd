# Huawei's Ascend 310, from CANN's platform files. Its DDR has been measured at 43 to 49 GB/s.
version: 1
base: ascend310p.yaml
name: ascend310

clock: 680MHz
cores: 2
l0c:
  width: 256
ub:
  size: 248KiB
  width: 64
l2:
  size: 8MiB
  read_width: 128
  write_width: 64
ddr:
  bandwidth: 52GB/s  # Of which it sustains 47

origins:
  published: [clock, cores, l0c.width, ub.size, ub.width, l2.size, l2.read_width, l2.write_width]
  assumed: [ddr.bandwidth]
