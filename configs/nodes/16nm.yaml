# The 16 nm process node. docs/power.md defines the keys. Most figures are second-hand, or a foundry's claims.
version: 1
logic_area: 3.16                # 28.9 million transistors/mm2 (WikiChip)
sram_cell_um2: 0.074            # WikiChip Fuse 3398
energy: 2.5                     # TSMC's claim for 7 nm (Techgage); DeepScaleTool gives 1.7 at 14 nm
speed: 0.769                    # the same claim
threshold_v: 0.47               # fitted to reports/voltage_frequency.csv
floor_v: 0.6                    # NVIDIA's ALPhA-Vision runs there (ISSCC 2026, 31.9)
nominal_v: 0.8                  # github.com/danieltyukov/chipleap, an estimate
ceiling_v: 0.95                 # assumed
logic_leakage_mw_per_mm2: 3.25  # assumed: ASAP7's cells (OpenROAD), a quarter of them at the low threshold
sram_leakage_mw_per_mib: 0.516  # assumed: as at 7 nm
wire_ps_per_mm: 636             # assumed: as at 22 nm
wire_pj_per_bit_mm: 0.131       # assumed: that of 7 nm, by the square of the voltage
wire_pitch_um: 0.09             # assumed
