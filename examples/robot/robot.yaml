# A robot: six cameras into a bird's-eye view, a lidar, and a model that turns images and words into actions.
version: 1
preempt: true
streams:
  - {name: cameras, workload: bev.trace, rate: 30, priority: 2}
  - {name: lidar, workload: pillars.trace, rate: 10, priority: 1}
  - {name: actions, workload: vla.trace, rate: 5, precision: w4a8, group_size: 128}
