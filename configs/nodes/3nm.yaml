# The 3 nm process node. docs/power.md defines the keys. Most figures are second-hand, or a foundry's claims.
version: 1
logic_area: 0.412               # the low end of TSMC's claim (The Register, 2022-12-29)
sram_cell_um2: 0.021            # N3E, WikiChip Fuse 7343
energy: 0.462                   # TSMC's claim for N3E (AnandTech, May 2024)
speed: 1.357                    # the same claim; simulated gates gain only 11%
threshold_v: 0.47               # fitted to reports/voltage_frequency.csv
floor_v: 0.58                   # assumed: as at 5 nm
nominal_v: 0.7                  # NeuroSim 1.4, a model
ceiling_v: 0.85                 # assumed: the lowest top of the NPUs that we know
logic_leakage_mw_per_mm2: 3.25  # assumed: ASAP7's cells (OpenROAD), a quarter of them at the low threshold
sram_leakage_mw_per_mib: 0.233  # measured: TSMC, doi 10.1109/JSSC.2025.3639747 (second-hand)
wire_ps_per_mm: 636             # assumed: as at 22 nm
wire_pj_per_bit_mm: 0.1         # assumed: that of 7 nm, by the square of the voltage
wire_pitch_um: 0.08             # assumed
