version: 1
configs: [qb1, hailo8]
workloads: [part.trace]
vary:
  clock: [400MHz, 500MHz]
