# One camera: a detector on each frame, and then a classifier on four crops of it.
version: 1
streams:
  - {name: detect, workload: yolov8n, end_nodes: auto, rate: 30, priority: 1}
  - {name: classify, workload: mobilenet_v2, batch: 4, after: detect}
