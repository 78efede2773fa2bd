# The 12 nm process node. docs/power.md defines the keys. Most figures are second-hand, or a foundry's claims.
version: 1
logic_area: 2.53                # TSMC's claim for 12FFC (AnandTech 11337)
sram_cell_um2: 0.074            # assumed: as at 16 nm
energy: 1.88                    # TSMC's claim (AnandTech 11337)
speed: 0.846                    # the same claim
threshold_v: 0.47               # fitted to reports/voltage_frequency.csv
floor_v: 0.6                    # assumed: as at 16 nm
nominal_v: 0.8                  # assumed: as at 16 nm
ceiling_v: 0.95                 # assumed
logic_leakage_mw_per_mm2: 3.25  # assumed: ASAP7's cells (OpenROAD), a quarter of them at the low threshold
sram_leakage_mw_per_mib: 0.516  # assumed: as at 7 nm
wire_ps_per_mm: 636             # assumed: as at 22 nm
wire_pj_per_bit_mm: 0.131       # assumed: that of 7 nm, by the square of the voltage
wire_pitch_um: 0.09             # assumed
