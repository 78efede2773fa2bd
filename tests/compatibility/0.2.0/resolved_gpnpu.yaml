version: 1
machine: gpnpu
name: camera_lpddr4
accuracy: four costs, one energy and io.overlap are fitted to one published table (YOLO26n on QC-U), which is no validation; on other networks and configs the error is unmeasured
clock: 1 GHz                                 # chosen, configs/camera_lpddr4.yaml:6
cores: 1                                     # published, configs/qc_u.yaml:11
array.rows: 16                               # chosen, configs/camera_lpddr4.yaml:8
array.cols: 16                               # chosen, configs/camera_lpddr4.yaml:9
array.macs_per_pe: 16                        # published, configs/qc_u.yaml:15
array.lrm: 4 KiB                             # published, configs/qc_u.yaml:16
array.reserved_lrm: 64 B                     # assumed, default
array.command_queue: 16                      # assumed, default
array.border: 2                              # assumed, default
multicore.mode: frames                       # assumed, default
multicore.link_bandwidth: 200 GB/s           # assumed, default
multicore.link_latency: 40 ns                # assumed, default
cost.mac_drain: 3.12 cycles                  # fitted, configs/qc_u.yaml:28
cost.int16_mac: 4 cycles                     # assumed, default
cost.fp16_mac: 2 cycles                      # assumed, default
cost.requantize: 7 cycles                    # assumed, default
cost.nonlinear: 17.9 cycles                  # fitted, configs/qc_u.yaml:29
cost.divide: 16 cycles                       # assumed, default
cost.gather: 2.11 cycles                     # fitted, configs/qc_u.yaml:30
cost.hop: 1 cycles                           # assumed, default
cost.loop: 8 cycles                          # assumed, default
cost.launch: 200 cycles                      # assumed, default
cost.attention_score: 8 cycles               # assumed, default
cost.select_round: 2 cycles                  # assumed, default
cost.select_compact: 3 cycles                # assumed, default
cost.decode_rank: 2 cycles                   # assumed, default
cost.decode_side: 2 cycles                   # assumed, default
cost.decode_bin: 6 cycles                    # assumed, default
cost.decode_output: 3 cycles                 # assumed, default
cost.decode_winner: 6 cycles                 # assumed, default
tile_dma.width: 2.26 B/cycle                 # fitted, configs/qc_u.yaml:32
tile_dma.word: 4                             # assumed, default
tile_dma.latency: 16 cycles                  # assumed, default
tile_dma.index: 1 cycles                     # assumed, default
broadcast.width: 4 B/cycle                   # assumed, default
ocm.size: 4 MiB                              # chosen, configs/camera_lpddr4.yaml:11
ocm.banks: 16                                # assumed, default
ocm.bank_width: 64 B/cycle                   # assumed, default
ocm.queue: 16                                # assumed, default
ddr.read_bandwidth: 128 GB/s                 # published, configs/qc_u.yaml:20
ddr.write_bandwidth: 128 GB/s                # published, configs/qc_u.yaml:21
ddr.shared_bandwidth: 9 GB/s                 # chosen, configs/camera_lpddr4.yaml:13
ddr.latency: 150 ns                          # chosen, configs/camera_lpddr4.yaml:15
ddr.burst: 16 KiB                            # assumed, default
ddr.outstanding: 8                           # assumed, default
ddr.queue: 64                                # assumed, default
ddr.background: 2 GB/s                       # chosen, configs/camera_lpddr4.yaml:14
ddr.device: device.yaml                      # chosen, --set
ddr.channels: 1                              # assumed, default
ddr.interleave: 256 B                        # assumed, default
ddr.scheduler_queue: 32                      # assumed, default
ddr.background_burst: 1 KiB                  # assumed, default
ddr.background_streams: 4                    # assumed, default
io.bits: 8                                   # chosen, configs/camera_lpddr4.yaml:17
io.overlap: true                             # chosen, configs/camera_lpddr4.yaml:18
compiler.precision: int8                     # published, default
compiler.fusion: true                        # published, default
compiler.packing: false                      # assumed, default
compiler.region_kernels: 24                  # assumed, default
compiler.resident_weights: true              # chosen, configs/camera_lpddr4.yaml:20
energy.int8_mac: 0.05                        # assumed, configs/technology/3nm.yaml:9
energy.wide_mac: 0.25                        # assumed, configs/technology/3nm.yaml:10
energy.alu: 1                                # assumed, configs/technology/3nm.yaml:11
energy.lrm: 0.44                             # assumed, configs/technology/3nm.yaml:12
energy.ocm: 3.5                              # assumed, configs/technology/3nm.yaml:13
energy.dram: 64                              # assumed, configs/technology/3nm.yaml:17
energy.dram_activate: 0.9                    # assumed, configs/technology/3nm.yaml:18
energy.clock: 1.4                            # fitted, configs/qc_u.yaml:34
energy.gated: 0.1                            # assumed, configs/technology/3nm.yaml:16
energy.edge: 1.6                             # assumed, configs/technology/3nm.yaml:14
energy.broadcast: 3.2                        # assumed, configs/technology/3nm.yaml:15
energy.link: 6                               # assumed, default
energy.leakage: 20                           # assumed, configs/technology/3nm.yaml:19
area.mac: 11                                 # assumed, configs/technology/3nm.yaml:22
area.pe: 1500                                # assumed, configs/technology/3nm.yaml:23
area.lrm: 0.375                              # assumed, configs/technology/3nm.yaml:26
area.ocm: 0.25                               # assumed, configs/technology/3nm.yaml:27
area.edge: 1300                              # assumed, configs/technology/3nm.yaml:24
area.broadcast: 2600                         # assumed, configs/technology/3nm.yaml:25
area.link: 1300                              # assumed, default
power.fps: 0                                 # assumed, default
origins:
  fitted: [cost.mac_drain, cost.nonlinear, cost.gather, tile_dma.width, energy.clock]
