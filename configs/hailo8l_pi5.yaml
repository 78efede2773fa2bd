# Hailo-8L on a Raspberry Pi 5, whose one lane is set to Gen3.
version: 1
base: hailo8l.yaml
name: hailo8l_pi5
accuracy: >-
  on a new family of networks expect a median FPS error of 16% or more, as on four PCIe lanes. Fitted,
  on one lane: error 19% (worst 40%) on 12 figures. All are of networks in several contexts, and the
  model is too slow on most

link:
  lanes: 1

origins:
  published: [link.lanes]
