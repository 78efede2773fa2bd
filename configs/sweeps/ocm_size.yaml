# How much OCM does a camera need, when its DDR is slow and shared?
version: 1
configs: camera_lpddr4
workloads: [yolo26n, yolo26m]
vary:
  ocm.size: 512KiB..32MiB:x2
