# Hailo-8L on the rig of the vendor's model zoo. Modules on sale have two lanes: see hailo8l_m2.yaml.
version: 1
base: hailo8.yaml
name: hailo8l

clusters: 4

origins:
  published: [clusters]
