# Quadric's Chimera QB16: 1,024 PEs, rated 16 TOPS at 1 GHz (2023 datasheet), so 8 MACs a PE.
# The datasheet fixes neither the OCM nor the DDR, so those and all costs are QC-U's.
version: 1
base: qc_u.yaml
name: qb16

clock: 1GHz
array:
  macs_per_pe: 8
ocm:
  size: 16MB
ddr:
  read_bandwidth: 128GBps
  write_bandwidth: 128GBps

origins:
  published: [clock]
  assumed: [array.macs_per_pe, ocm.size, ddr.read_bandwidth, ddr.write_bandwidth]
