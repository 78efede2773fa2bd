Backend: Vitis
ClockPeriod: 4
IOType: io_stream
HLSConfig:
  Model: {Precision: {default: 'fixed<16,6>'}, ReuseFactor: 2, Strategy: Latency}
  LayerType:
    Conv2D: &wide
      ParallelizationFactor: 4
      Strategy: Resource
  LayerName:
    conv:
      <<: *wide
      ReuseFactor: 9
    Dense_fc: {Precision: float, ReuseFactor: null}
OnnxModel: !!python/object/apply:onnx.ModelProto
  state: !!binary |
    AAAA
