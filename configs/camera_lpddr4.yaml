# An example, not a product: a small core in a camera SoC, on 32-bit LPDDR4-3200.
version: 1
base: qc_u.yaml
name: camera_lpddr4

clock: 1GHz
array:
  rows: 16
  cols: 16
ocm:
  size: 4MB
ddr:
  shared_bandwidth: 9GB/s # 12.8 GB/s at the pins, of which about 70% can be sustained
  background: 2GB/s       # the image pipeline and the video encoder
  latency: 150ns
  priced_as: lpddr4_3200
io:
  bits: 8                 # frames come as bytes
  overlap: true
compiler:
  resident_weights: true
