# The Hailo-8L M.2 module, with its two lanes.
version: 1
base: hailo8l.yaml
name: hailo8l_m2
accuracy: >-
  no figure was measured on two PCIe lanes; this chip's median FPS error is 17% on four, where it is
  fitted, and 21% on one
spread: {low: 0.58, high: 1.36}  # Assumed to be that of one lane

link:
  lanes: 2

origins:
  published: [link.lanes]
