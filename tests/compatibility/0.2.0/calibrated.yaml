# Written by gpnpu-sim calibrate.
version: 1
base: qc_u
accuracy: median error 0.20%, 90th percentile 2.50% on the 7 figures of 1 network that it was fitted to; not cross-validated

cost.gather: 2.11 cycles
cost.mac_drain: 3.12 cycles
cost.nonlinear: 17.9 cycles
energy.clock: 1.4
tile_dma.width: 2.26 B/cycle

origins:
  fitted: [cost.mac_drain, cost.nonlinear, cost.gather, tile_dma.width, energy.clock]
