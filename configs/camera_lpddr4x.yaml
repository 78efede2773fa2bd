# An example, not a product: a small core in a camera SoC, on two channels of LPDDR4X-4266.
version: 1
base: camera_lpddr4.yaml
name: camera_lpddr4x

ddr:
  device: lpddr4x_4266
  channels: 2
  latency: 110ns # the interconnect and the controller; the device adds its own
