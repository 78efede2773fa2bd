# Quadric's Chimera QC-U, as the vendor's YOLO26 demo describes it (reports/README.md).
# `gpnpu-sim configs/qc_u.yaml --show-config` also lists the keys that keep their defaults.
version: 1
machine: gpnpu
name: qc_u
accuracy: >-
  five costs, one energy and io.overlap are fitted to one published table (YOLO26n on QC-U), which is no
  validation; --uncertainty shows what that table leaves open
ensemble: quadric

clock: 1.7GHz
cores: 1
technology:
  node: 3nm
array:
  rows: 32
  cols: 32
  macs_per_pe: 16
  lrm: 4kB
ocm:
  size: 16MB
ddr:
  read_bandwidth: 128GBps
  write_bandwidth: 128GBps
io:
  bits: 32
  overlap: false # chosen because the table's data_external is as long as the input takes to arrive

# These and configs/ensembles/quadric.yaml are from:
#   gpnpu-sim calibrate qc_u yolo26n reports/qc_u_yolo26n.txt reports/qb_datasheet.csv --from-defaults
#     --noise 1% --folds 0 --central-for yolo26n,resnet50,vit_base -o configs/ensembles/quadric.yaml
cost:
  mac_drain: 3.09
  requantize: 13.4
  nonlinear: 9.92
  gather: 2.1
tile_dma:
  width: 2.28
energy:
  clock_at_7nm: 2.31

origins:
  published: [technology.node]
  fitted: [cost.mac_drain, cost.requantize, cost.nonlinear, cost.gather, tile_dma.width,
           energy.clock_at_7nm, io.overlap]
