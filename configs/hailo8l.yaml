# Hailo-8L on the rig of the vendor's model zoo. Modules on sale have two lanes: see hailo8l_m2.yaml.
version: 1
base: hailo8.yaml
name: hailo8l
accuracy: >-
  on a new family of networks expect a median FPS error of 16% (90th percentile 33%), as on 32 figures
  that no fit saw. It may be more, as the model was improved where it missed those. Fitted: error 13%
  (90th percentile 37%) on the 120 figures of this chip. With PCIe on one lane, errors reach 40%

clusters: 4

origins:
  published: [clusters]
