# A first guess at the robot's chip. It is no real product.
version: 1
base: qc_u
name: robot_chip

clock: 1.2GHz
cores: 4
multicore.mode: split
compiler.packing: true
ocm.size: 8MiB
io:
  bits: 8
  overlap: true
ddr:
  device: lpddr5_6400
  channels: 8
  background: 10GB/s
