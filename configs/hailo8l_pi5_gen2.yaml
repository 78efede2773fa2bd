# Hailo-8L on a Raspberry Pi 5 as it ships, with its one lane at Gen2.
version: 1
base: hailo8l_pi5.yaml
name: hailo8l_pi5_gen2

link:
  generation: 2

origins:
  published: [link.generation]
