# Hailo-8L on a Raspberry Pi 5, whose one lane is set to Gen3.
version: 1
base: hailo8l.yaml
name: hailo8l_pi5
accuracy: >-
  on a new family expect a median FPS error of 16%, as on four lanes. Fitted, on one lane: error 19%
  (worst 40%) on 12 figures, all of networks in several contexts, and most too slow here

link:
  lanes: 1

origins:
  published: [link.lanes]
