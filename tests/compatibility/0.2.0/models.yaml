version: 1
configs: qb1
workloads: [model.json, workloads/tddfa_mobilenet_v1.trace]
generate: 2
set: {io.bits: 8}
fps: 1
vary:
  prompt: [8, 16]
require: [area<100mm2]
maximize: fps
