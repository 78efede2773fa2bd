# Hailo-8L on the rig of the vendor's model zoo. Modules on sale have two lanes: see hailo8l_m2.yaml.
version: 1
base: hailo8.yaml
name: hailo8l
accuracy: >-
  on a new family expect a median FPS error of 16% (90th percentile 33%), as on 32 figures that no fit
  saw, though their misses led to the start of a tile, the layers of a PReLU and the split of a softmax.
  Fitted: error 13% (90th percentile 37%) on the 120 figures of this chip. On one lane, errors reach 40%

clusters: 4

origins:
  published: [clusters]
