# Quadric's Chimera QB4: 256 PEs, rated 4 TOPS at 1 GHz (2023 datasheet).
version: 1
base: qb16.yaml
name: qb4

array:
  rows: 16
  cols: 16

origins:
  published: [array.rows, array.cols]
