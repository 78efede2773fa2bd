# Hailo-8 on a Raspberry Pi 5, whose one lane is set to Gen3.
version: 1
base: hailo8.yaml
name: hailo8_pi5
accuracy: >-
  on one PCIe lane, median FPS error 11% (worst 120%) on 12 figures that no value is fitted to; too
  fast where inputs and outputs together fill the link
# Of measured / simulated FPS on one lane: Hailo-8's 10th percentile, and the 8L's 90th. Each chip has
# too few figures for a spread of its own.
spread: {low: 0.58, high: 1.36}

link:
  lanes: 1

origins:
  published: [link.lanes]
