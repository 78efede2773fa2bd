# Hailo-8 on a Raspberry Pi 5, whose one lane is set to Gen3.
version: 1
base: hailo8.yaml
name: hailo8_pi5
accuracy: >-
  on a new family of networks expect a median FPS error of 16% or more, as on four PCIe lanes. Fitted,
  on one lane: error 10% (worst 59%) on 12 figures

link:
  lanes: 1

origins:
  published: [link.lanes]
