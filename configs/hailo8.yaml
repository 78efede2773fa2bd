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
compiler:
  compute_cap: 0.719
  control_cap: 0.834
rate:
  depthwise: 1.75
controller:
  frame_setup: 158us
context:
  switch_time: 654us
  configuration: 36KiB
  compression: 0.577

origins:
  fitted: [compiler.compute_cap, compiler.control_cap, rate.depthwise, controller.frame_setup,
           context.switch_time, context.configuration, context.compression]
