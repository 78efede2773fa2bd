version: 1
kernels:
  Mine:
    outputs: [{shape: [in0.0, 3, in0.2 / step, "in0[-1]"], type: u8}, in1]
    window: [3, pads.1]
    per_output: {macs: 9, alu: 2, nonlinear: 1, divides: 1, neighbours: 4, addresses: 1}
    per_input: {alu: log2(out0)}
    scratch: 64 B
  Relu: {measured: {cycles: 100, array: 8x8, outputs: 640}}
