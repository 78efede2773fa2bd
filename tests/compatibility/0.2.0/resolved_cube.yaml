version: 1
machine: cube
name: ascend310p
accuracy: median FPS error 7% (90th percentile 18%) on the 60 figures that five values are fitted to; cross-validated 10% (33%), leaving out whole families; int8 and the gain from fusion are unmeasured
spread: {low: 0.75, high: 1.17}
clock: 1.06 GHz                              # published, configs/ascend310p.yaml:11
cores: 8                                     # published, configs/ascend310p.yaml:12
l1.size: 1 MiB                               # published, default
l0a.size: 64 KiB                             # published, default
l0b.size: 64 KiB                             # published, default
l0c.size: 256 KiB                            # published, default
ub.size: 256 KiB                             # published, default
vector.lanes: 128                            # published, default
l0a.width: 512 B/cycle                       # published, default
l0b.width: 256 B/cycle                       # published, default
l0c.width: 512 B/cycle                       # published, default
ub.width: 114 B/cycle                        # published, default
cost.issue: 136 cycles                       # fitted, configs/ascend310p.yaml:26
cost.nonlinear: 10                           # assumed, configs/ascend310p.yaml:22
cost.reorder: 3                              # assumed, default
cost.unaligned: 69.7                         # fitted, configs/ascend310p.yaml:27
task.launch: 1.5 us                          # assumed, default
task.model_start: 111 us                     # fitted, configs/ascend310p.yaml:29
aicpu.cores: 4                               # assumed, default
aicpu.launch: 50 us                          # assumed, default
aicpu.element: 31.1 ns                       # fitted, configs/ascend310p.yaml:30
aicpu.top_k: 64                              # assumed, default
l2.size: 16 MiB                              # published, configs/ascend310p.yaml:14
l2.reserve: 0.125                            # assumed, default
l2.read_width: 114 B/cycle                   # published, default
l2.write_width: 114 B/cycle                  # published, default
l2.shared_width: 1024 B/cycle                # assumed, default
l2.latency: 211 cycles                       # fitted, configs/ascend310p.yaml:28
ddr.bandwidth: 204 GB/s                      # published, configs/ascend310p.yaml:16
ddr.efficiency: 0.9                          # assumed, configs/ascend310p.yaml:17
ddr.latency: 100 ns                          # assumed, default
ddr.queue: 64                                # assumed, default
ddr.background: 0 B/s                        # assumed, default
ddr.device: flat                             # assumed, default
ddr.channels: 1                              # assumed, default
ddr.interleave: 256 B                        # assumed, default
ddr.scheduler_queue: 32                      # assumed, default
ddr.background_burst: 1 KiB                  # assumed, default
ddr.background_streams: 4                    # assumed, default
io.bits: 32                                  # assumed, default
compiler.small_channel: false                # published, default
compiler.double_buffer: true                 # published, default
compiler.slice_batch: false                  # assumed, configs/ascend310p.yaml:20
compiler.resident_weights: true              # assumed, configs/ascend310p.yaml:19
fusion.enabled: true                         # published, default
fusion.any_shape: false                      # published, default
fusion.switch_file: ""                       # assumed, default
origins:
  assumed: [cost.nonlinear, ddr.efficiency, compiler.slice_batch, compiler.resident_weights]
  fitted: [cost.issue, cost.unaligned, task.model_start, aicpu.element, l2.latency]
