# Hailo-8L on a Raspberry Pi 5, whose one lane is set to Gen3.
version: 1
base: hailo8l.yaml
name: hailo8l_pi5

link:
  lanes: 1

origins:
  published: [link.lanes]
