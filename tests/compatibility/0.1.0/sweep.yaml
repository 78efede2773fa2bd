version: 1
configs: qc_u
workloads: [network.trace]
vary:
  array.rows+array.cols: 8..32:x2
  array.lrm: [64B, 4KiB]
require: [fps>=100]
