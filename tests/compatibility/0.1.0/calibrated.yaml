# Written by gpnpu-sim calibrate.
version: 1
base: qc_u
accuracy: median error 0.08%, 90th percentile 2.50% on the 7 figures of 1 network that it was fitted to; not cross-validated

cost.gather: 2.16 cycles
cost.mac_drain: 3.01 cycles
cost.nonlinear: 17.8 cycles
energy.clock: 0.659
tile_dma.width: 2.86 B/cycle

origins:
  fitted: [cost.mac_drain, cost.nonlinear, cost.gather, tile_dma.width, energy.clock]
