version: 1
machine: dataflow
name: hailo8
accuracy: median FPS error 12% (90th percentile 34%) on the 240 zoo figures that eight values are fitted to; cross-validated 13% (48%), leaving out whole families
spread: {low: 0.81, high: 1.34}
clock: 400 MHz                               # published, default
clusters: 8                                  # published, configs/hailo8.yaml:11
cluster.controllers: 16                      # published, default
cluster.subclusters: 64                      # published, default
cluster.memory_units: 128                    # published, default
cluster.memory_unit: 32 KiB                  # assumed, default
stream.width: 8 B/cycle                      # published, default
stream.efficiency: 0.82                      # fitted, configs/hailo8.yaml:21
stream.row_limit: 128 KiB                    # published, default
rate.dense: 51                               # fitted, configs/hailo8.yaml:27
rate.strided: 32.5                           # assumed, default
rate.depthwise: 1.5                          # fitted, configs/hailo8.yaml:28
rate.depthwise_start: 6.6                    # assumed, default
rate.int16_pointwise: 8.6                    # assumed, default
rate.int16_window: 3.1                       # assumed, default
rate.softmax: 7.5                            # published, default
controller.frame_setup: 0 ns                 # assumed, default
link.generation: 3                           # assumed, configs/hailo8.yaml:13
link.lanes: 4                                # assumed, configs/hailo8.yaml:14
link.payload: 256 B                          # assumed, default
link.latency: 1 us                           # assumed, default
link.window: 16 KiB                          # assumed, default
link.queue: 16                               # assumed, default
context.switch_time: 541 us                  # fitted, configs/hailo8.yaml:30
context.configuration: 10.5 KiB              # fitted, configs/hailo8.yaml:31
context.compression: 0.626                   # fitted, configs/hailo8.yaml:32
context.prefetch: true                       # assumed, default
context.prefetch_burst: 32 KiB               # assumed, default
io.bits: 8                                   # published, default
compiler.contexts: 0                         # assumed, default
compiler.link_generation: 3                  # assumed, default
compiler.link_lanes: 4                       # assumed, default
compiler.batch: 1                            # assumed, default
compiler.piece_subclusters: 8                # published, default
compiler.norm_nodes: 20                      # published, default
compiler.softmax_passes: 4                   # assumed, default
compiler.join_inputs: 4                      # assumed, default
compiler.skip_frames: 2                      # assumed, default
compiler.compute_cap: 0.726                  # fitted, configs/hailo8.yaml:23
compiler.cut_compute: 0.8                    # assumed, default
compiler.control_cap: 0.6                    # published, configs/hailo8.yaml:24
compiler.memory_cap: 0.8                     # assumed, default
compiler.single_cap: 0.915                   # fitted, configs/hailo8.yaml:25
compiler.merge: true                         # assumed, default
compiler.spill: true                         # assumed, default
compiler.cliff: 0.15                         # assumed, default
compiler.pin_matmul: false                   # assumed, default
origins:
  published: [compiler.control_cap]
  fitted: [stream.efficiency, rate.dense, rate.depthwise, context.switch_time, context.configuration, context.compression, compiler.compute_cap, compiler.single_cap]
