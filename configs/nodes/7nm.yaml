# The 7 nm process node. docs/power.md defines the keys. Most figures are second-hand, or a foundry's claims.
version: 1
logic_area: 1                   # 91.2 million transistors/mm2 (WikiChip)
sram_cell_um2: 0.027            # WikiChip Fuse 3398
energy: 1                       # by definition
speed: 1                        # by definition
threshold_v: 0.47               # fitted to reports/voltage_frequency.csv
floor_v: 0.6                    # where the table of MT8192's GPU ends
nominal_v: 0.75                 # github.com/EPFL-LAP/fpga21-scaled-tech, a model
ceiling_v: 0.875                # the top of RK3576's NPU, at 8 nm
logic_leakage_mw_per_mm2: 3.25  # assumed: ASAP7's cells (OpenROAD), a quarter of them at the low threshold
sram_leakage_mw_per_mib: 0.516  # measured: Yokoyama et al., VLSI 2020 (second-hand)
wire_ps_per_mm: 636             # assumed: as at 22 nm
wire_pj_per_bit_mm: 0.115       # Keckler et al., IEEE Micro 2011, projected for 10 nm
wire_pitch_um: 0.08             # assumed
