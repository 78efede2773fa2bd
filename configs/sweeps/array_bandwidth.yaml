# Array size against DDR bandwidth: which is the smallest chip that runs both networks at 500 FPS?
version: 1
configs: qc_u
workloads: [yolo26n, resnet50]
vary:
  array.rows+array.cols: [8, 16, 24, 32, 48, 64]
  ddr.read_bandwidth+ddr.write_bandwidth: 8GB/s..128GB/s:x2
require: fps>=500
