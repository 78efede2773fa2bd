# The 22 nm process node. docs/power.md defines the keys. Most figures are second-hand, or a foundry's claims.
version: 1
logic_area: 5.26                # TSMC's claim for 22ULP (AnandTech 11337)
sram_cell_um2: 0.092            # WikiChip Fuse 3398
energy: 5.42                    # TSMC's claim (AnandTech 11337)
speed: 0.536                    # the same claim
threshold_v: 0.47               # fitted to reports/voltage_frequency.csv
floor_v: 0.65                   # assumed
nominal_v: 0.8                  # NeuroSim 1.4, a model
ceiling_v: 0.95                 # assumed
logic_leakage_mw_per_mm2: 3.25  # assumed: ASAP7's cells (OpenROAD), a quarter of them at the low threshold
sram_leakage_mw_per_mib: 0.043  # CACTI's low-standby cells, 0.22 at 87 C; its fast cells leak 1,000 times more
wire_ps_per_mm: 636             # CACTI, with repeaters for low energy
wire_pj_per_bit_mm: 0.131       # assumed: that of 7 nm, by the square of the voltage
wire_pitch_um: 0.1              # assumed
