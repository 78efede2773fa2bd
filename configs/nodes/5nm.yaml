# The 5 nm process node. docs/power.md defines the keys. Most figures are second-hand, or a foundry's claims.
version: 1
logic_area: 0.66                # 138.2 million transistors/mm2 (WikiChip)
sram_cell_um2: 0.021            # WikiChip Fuse 7343
energy: 0.7                     # TSMC's claim (tsmc.com)
speed: 1.15                     # the same claim
threshold_v: 0.47               # fitted to reports/voltage_frequency.csv
floor_v: 0.58                   # where the table of M2 Ultra's NPU ends
nominal_v: 0.7                  # NeuroSim 1.4, a model
ceiling_v: 0.89                 # and where it tops out
logic_leakage_mw_per_mm2: 3.25  # assumed: ASAP7's cells (OpenROAD), a quarter of them at the low threshold
sram_leakage_mw_per_mib: 0.35   # assumed: between 7 and 3 nm
wire_ps_per_mm: 636             # assumed: as at 22 nm
wire_pj_per_bit_mm: 0.1         # assumed: that of 7 nm, by the square of the voltage
wire_pitch_um: 0.08             # assumed
