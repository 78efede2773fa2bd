# A robot: six cameras into a bird's-eye view, a lidar, and a policy that turns two more cameras and words into actions.
version: 1
preempt: true
streams:
  - {name: cameras, workload: bev, rate: 30, priority: 2}
  - {name: lidar, workload: pillars, rate: 10, priority: 1}
  - {name: actions, workload: pi0, images: 2, precision: w4a8, rate: 5}
