version: 1
kernels:
  Blur:
    outputs: same
    window: 3
    per_output: {alu: 9, neighbours: 8}
    counted: A sum over three rows and three columns, and a shift.
  Halve:
    outputs: {shape: [in0.0, in0.1, in0.2 / 2, in0.3 / 2]}
    per_output: {alu: 4, nonlinear: 1, macs: in0.1}
