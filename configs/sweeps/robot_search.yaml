# Which is the smallest chip that keeps all of the robot's deadlines within 12 W, and which stream
# should run on which of its cores? The grid has 5,760,000 designs.
version: 1
configs: qc_u
workloads: robot
set:
  multicore.mode: split
  compiler.packing: true
  io.bits: 8
  io.overlap: true
  ddr.device: lpddr5_6400
  ddr.background: 10GB/s
vary:
  cores: [2, 3, 4, 6]
  array.rows+array.cols: 24..56:8
  array.macs_per_pe: [8, 16, 32]
  array.lrm: [4KiB, 8KiB]
  ocm.size: [2MiB, 4MiB, 6MiB, 8MiB, 12MiB, 16MiB]
  clock: 0.6GHz..1.5GHz:100MHz
  ddr.channels: [2, 4, 6, 8]
  streams.cameras.cores: [all, [0], [0, 1], [0, 1, 2], [0, 1, 2, 3]]
  streams.lidar.cores: [all, [0], [1], [2], [3]]
  streams.actions.cores: [all, [1], [2], [3], [1, 2], [2, 3], [1, 2, 3], [4, 5]]
require: [missed<=0, peak_power<12W]
budget: 160
