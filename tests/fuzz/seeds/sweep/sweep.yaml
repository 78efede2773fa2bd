version: 1
configs: [qc_u]
workloads: [jet_mlp, "small_cnn"]
set: &fixed {io.bits: 8}
vary:
  <<: {cores: [1, 2]}
  array.rows+array.cols: 8..32:x2
  ocm.size: [4MB, 8MB..16MB:4MB]
require: [fps>=30]
minimize: area
batch: 2
