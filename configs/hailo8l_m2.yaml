# The Hailo-8L M.2 module, with its two lanes.
version: 1
base: hailo8l.yaml
name: hailo8l_m2
accuracy: >-
  no figure was measured on two PCIe lanes. On a new family of networks expect a median FPS error of
  16% or more, as on four. Fitted: error 13% on four lanes, and 19% on one

link:
  lanes: 2

origins:
  published: [link.lanes]
