# Hailo-8 on the rig of the vendor's model zoo, whose figures need about PCIe Gen3 x4.
# `gpnpu-sim configs/hailo8.yaml --show-config` also lists the keys that keep their defaults.
version: 1
machine: dataflow
name: hailo8
accuracy: >-
  median FPS error 11% (90th percentile 35%) on the 92 zoo figures that seven values are fitted to;
  cross-validated 15% (44%)

clusters: 8
link:
  generation: 3
  lanes: 4

# From: gpnpu-sim calibrate configs/hailo8.yaml reports/hailo_zoo.csv
# They are a local minimum. With --from-defaults it finds another, whose median error is 12%.
stream:
  efficiency: 0.82
compiler:
  compute_cap: 0.75
  control_cap: 0.6
  single_cap: 0.92
rate:
  dense: 51
  depthwise: 1.5
context:
  switch_time: 540us
  configuration: 14KiB
  compression: 0.56

origins:
  published: [compiler.control_cap]
  fitted: [stream.efficiency, compiler.compute_cap, compiler.single_cap, rate.dense, rate.depthwise,
           context.switch_time, context.configuration, context.compression]
