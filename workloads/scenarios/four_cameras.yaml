# Four 1080p cameras at 30 FPS through YOLO26n, and a classifier on ten crops of each frame.
version: 1
streams:
  # From the raw Bayer frame to the boxes. The cameras are in step, so their frames arrive together.
  - {name: detect, workload: camera_yolo26n, rate: 30, count: 4, deadline: 20ms, priority: 1}
  # Due before that camera's next frame.
  - {name: classify, workload: mobilenet_v2, batch: 10, after: detect}
