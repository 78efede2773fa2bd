# Hailo-8 on the rig of the vendor's model zoo, whose figures need about PCIe Gen3 x4.
# `gpnpu-sim configs/hailo8.yaml --show-config` also lists the keys that keep their defaults.
version: 1
machine: dataflow
name: hailo8
accuracy: >-
  on a new family of networks expect a median FPS error of 16% (90th percentile 33%), as on 32 figures
  that no fit saw. It may be more, as the model was improved where it missed those. Fitted: error 12%
  (90th percentile 39%) on the 265 figures of the Hailo-8 and 8L. With PCIe on one lane, errors reach
  59%
spread: {low: 0.74, high: 1.26}  # Of measured / simulated FPS in the zoo, the 10th and 90th percentile

clusters: 8
link:
  generation: 3
  lanes: 4
compiler.cut_compute: 1  # The zoo's scripts lift the vendor's lower cap for several contexts

# These are what tools/fit_dataflow.py finds.
stream.efficiency: 0.829
rate.tile_start: 120
rate.depthwise: 1.42
context.switch_time: 331us
context.configuration: 2280B
context.compression: 0.727
compiler.single_cap: 0.913
link.reads_ahead: 2090B

origins:
  assumed: [compiler.cut_compute]
  fitted: [stream.efficiency, rate.tile_start, rate.depthwise, context.switch_time, context.configuration,
           context.compression, compiler.single_cap, link.reads_ahead]
