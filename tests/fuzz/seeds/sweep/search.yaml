configs: qc_u
workloads: four_cameras
vary:
  streams.detect.rate: 10..30:10
  streams.detect.cores: [all, 0, [0, 1]]
  streams.classify.cores+streams.classify.priority: [[[0], -1], [[1], 2]]
  streams.classify.precision: [int8, [fp16, "*conv*=int8"]]
require: [missed<=0@90%]
budget: 20
seed: 3
