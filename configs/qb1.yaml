# Quadric's Chimera QB1: 64 PEs, rated 1 TOPS at 1 GHz (2023 datasheet).
version: 1
base: qb16.yaml
name: qb1

array:
  rows: 8
  cols: 8

origins:
  published: [array.rows, array.cols]
