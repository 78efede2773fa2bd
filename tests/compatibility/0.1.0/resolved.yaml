version: 1
machine: gpnpu
name: camera_lpddr4
accuracy: four costs and one energy are fitted to one published table (YOLO26n on QC-U), which is no validation; on other networks and configs the error is unmeasured
clock: 1 GHz                                 # chosen, configs/camera_lpddr4.yaml:6
cores: 1                                     # published, configs/qc_u.yaml:11
array.rows: 16                               # chosen, configs/camera_lpddr4.yaml:8
array.cols: 16                               # chosen, configs/camera_lpddr4.yaml:9
array.macs_per_pe: 16                        # published, configs/qc_u.yaml:15
array.lrm: 4 KiB                             # published, configs/qc_u.yaml:16
array.border: 2                              # assumed, default
cost.mac_drain: 3.01 cycles                  # fitted, configs/qc_u.yaml:27
cost.int16_mac: 4 cycles                     # assumed, default
cost.fp16_mac: 2 cycles                      # assumed, default
cost.requantize: 7 cycles                    # assumed, default
cost.nonlinear: 17.8 cycles                  # fitted, configs/qc_u.yaml:28
cost.divide: 16 cycles                       # assumed, default
cost.gather: 2.16 cycles                     # fitted, configs/qc_u.yaml:29
cost.hop: 1 cycles                           # assumed, default
cost.loop: 8 cycles                          # assumed, default
cost.launch: 200 cycles                      # assumed, default
tile_dma.width: 2.86 B/cycle                 # fitted, configs/qc_u.yaml:31
tile_dma.word: 4                             # assumed, default
tile_dma.latency: 16 cycles                  # assumed, default
tile_dma.index: 1 cycles                     # assumed, default
broadcast.width: 4 B/cycle                   # assumed, default
ocm.size: 4 MiB                              # chosen, configs/camera_lpddr4.yaml:11
ocm.banks: 16                                # assumed, default
ocm.bank_width: 64 B/cycle                   # assumed, default
ddr.read_bandwidth: 128 GB/s                 # published, configs/qc_u.yaml:20
ddr.write_bandwidth: 128 GB/s                # published, configs/qc_u.yaml:21
ddr.shared_bandwidth: 9 GB/s                 # chosen, configs/camera_lpddr4.yaml:13
ddr.background: 2 GB/s                       # chosen, configs/camera_lpddr4.yaml:14
ddr.latency: 150 ns                          # chosen, configs/camera_lpddr4.yaml:15
ddr.burst: 16 KiB                            # assumed, default
ddr.outstanding: 8                           # assumed, default
io.bits: 8                                   # chosen, configs/camera_lpddr4.yaml:17
io.overlap: true                             # chosen, configs/camera_lpddr4.yaml:18
compiler.precision: int8                     # published, default
compiler.fusion: true                        # published, default
compiler.resident_weights: true              # chosen, configs/camera_lpddr4.yaml:20
energy.int8_mac: 0.05                        # assumed, configs/technology/3nm.yaml:9
energy.wide_mac: 0.25                        # assumed, configs/technology/3nm.yaml:10
energy.alu: 1                                # assumed, configs/technology/3nm.yaml:11
energy.lrm: 0.44                             # assumed, configs/technology/3nm.yaml:12
energy.ocm: 3.5                              # assumed, configs/technology/3nm.yaml:13
energy.dram: 64                              # assumed, configs/technology/3nm.yaml:14
energy.clock: 0.659                          # fitted, configs/qc_u.yaml:33
energy.leakage: 20                           # assumed, configs/technology/3nm.yaml:15
area.mac: 11                                 # assumed, configs/technology/3nm.yaml:18
area.pe: 1500                                # assumed, configs/technology/3nm.yaml:19
area.lrm: 0.375                              # assumed, configs/technology/3nm.yaml:20
area.ocm: 0.25                               # assumed, configs/technology/3nm.yaml:21
power.fps: 0                                 # assumed, default
origins:
  fitted: [cost.mac_drain, cost.nonlinear, cost.gather, tile_dma.width, energy.clock]
