version: 1
machine: hls
name: hls4ml
accuracy: "replays closed forms: median II error under 4% for each kind of layer, with large outliers, on the synthesis reports that those were drawn from, which is no validation; no report has PF above 1"
clock: 200 MHz                               # published, configs/hls4ml.yaml:10
hls.rules: current                           # published, configs/hls4ml.yaml:12
hls.io_type: io_parallel                     # published, configs/hls4ml.yaml:13
hls.strategy: latency                        # published, configs/hls4ml.yaml:14
hls.reuse_factor: 1                          # published, configs/hls4ml.yaml:15
hls.parallelization_factor: 1                # published, configs/hls4ml.yaml:16
hls.bits: 16                                 # published, default
hls.config_file: ""                          # assumed, default
hls.layers: ""                               # assumed, default
cost.resource_group: 4                       # published, default
cost.latency_group: 1                        # published, default
cost.stream_pixel: 6                         # fitted, default
cost.stream_depth: 3                         # fitted, default
cost.softmax: 4                              # fitted, default
cost.call: 1                                 # assumed, default
cost.dense_depth: 1                          # assumed, default
cost.unrolled_depth: 2                       # assumed, default
cost.stream_dense: 4                         # assumed, default
cost.stream_dense_least: 3                   # assumed, default
cost.stream_pointwise: 2                     # assumed, default
cost.stream_restart: 1                       # assumed, default
