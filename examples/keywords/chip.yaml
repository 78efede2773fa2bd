# An always-on part for keyword spotting. It is no real product.
version: 1
base: qc_u
name: keyword_chip

clock: 200MHz
array: {rows: 8, cols: 8, macs_per_pe: 8, lrm: 1KiB}
ocm: {size: 128KiB, banks: 2}
compiler.resident_weights: true
ddr: {device: lpddr4x_4266, channels: 1}
technology.temperature: 25C
