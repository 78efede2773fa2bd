# The Hailo-8L M.2 module, with its two lanes.
version: 1
base: hailo8l.yaml
name: hailo8l_m2

link:
  lanes: 2

origins:
  published: [link.lanes]
