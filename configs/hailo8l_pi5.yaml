# Hailo-8L on a Raspberry Pi 5, whose one lane is set to Gen3.
version: 1
base: hailo8l.yaml
name: hailo8l_pi5
accuracy: >-
  on one PCIe lane, median FPS error 21% (worst 35%) on 12 figures that no value is fitted to; all are
  of networks in several contexts, and most are too slow here
spread: {low: 0.58, high: 1.36}  # As in hailo8_pi5.yaml

link:
  lanes: 1

origins:
  published: [link.lanes]
