# Hailo-8 on the rig of the vendor's model zoo, whose figures need about PCIe Gen3 x4.
# `gpnpu-sim configs/hailo8.yaml --show-config` also lists the keys that keep their defaults.
version: 1
machine: dataflow
name: hailo8
accuracy: >-
  on four PCIe Gen3 lanes, median FPS error 12% (90th percentile 34%) on the 240 zoo figures of both
  chips that eight values are fitted to; cross-validated 13% (48%), leaving out whole families. On one
  lane, errors reach 120%
spread: {low: 0.81, high: 1.34}

clusters: 8
link:
  generation: 3
  lanes: 4

# The spread is from the search of release 0.2.0. The values are another minimum, from a random search
# that also asked for a median of at most 12% on each table, and for the three contexts that YOLO11n is
# known to have. This command finds a third, with the same medians, given the fitted keys with --fit:
#   gpnpu-sim calibrate hailo8 reports/hailo_zoo.csv reports/hailo_zoo_families.csv --from-defaults
#     --members 0
stream:
  efficiency: 0.82
compiler:
  compute_cap: 0.726
  control_cap: 0.6  # The vendor's default for several contexts
  single_cap: 0.915
rate:
  dense: 51
  depthwise: 1.5
context:
  switch_time: 541us
  configuration: 10.5KiB
  compression: 0.626

origins:
  published: [compiler.control_cap]
  fitted: [stream.efficiency, compiler.compute_cap, compiler.single_cap, rate.dense, rate.depthwise,
           context.switch_time, context.configuration, context.compression]
