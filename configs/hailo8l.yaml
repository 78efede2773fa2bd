# Hailo-8L on the rig of the vendor's model zoo. Modules on sale have two lanes: see hailo8l_m2.yaml.
version: 1
base: hailo8.yaml
name: hailo8l
accuracy: >-
  on four PCIe Gen3 lanes, median FPS error 17% (90th percentile 33%) on the 120 zoo figures of this
  chip, which are half of those that eight values are fitted to. On one lane, errors reach 35%

clusters: 4

origins:
  published: [clusters]
