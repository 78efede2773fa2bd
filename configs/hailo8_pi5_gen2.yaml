# Hailo-8 on a Raspberry Pi 5 as it ships, with its one lane at Gen2.
version: 1
base: hailo8_pi5.yaml
name: hailo8_pi5_gen2

link:
  generation: 2

origins:
  published: [link.generation]
