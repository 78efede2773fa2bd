# The Hailo-8L M.2 module, with its two lanes.
version: 1
base: hailo8l.yaml
name: hailo8l_m2
accuracy: >-
  no figure was measured on two PCIe lanes. On a new family expect a median FPS error of 16%, as on
  four. Fitted: 13% on four lanes, and 19% on one

link:
  lanes: 2

origins:
  published: [link.lanes]
