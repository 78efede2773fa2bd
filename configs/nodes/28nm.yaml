# The 28 nm process node. docs/power.md defines the keys. Most figures are second-hand, or a foundry's claims.
version: 1
logic_area: 5.85                # TSMC's 3,900 kgates/mm2 (Electronic Design)
sram_cell_um2: 0.127            # TSMC (Electronic Design)
energy: 8.33                    # TSMC's claim for 16 nm (AnySilicon); DeepScaleTool gives 2.6
speed: 0.466                    # the same claim
threshold_v: 0.47               # fitted to reports/voltage_frequency.csv
floor_v: 0.7                    # assumed
nominal_v: 0.9                  # github.com/danieltyukov/chipleap, an estimate
ceiling_v: 1.05                 # assumed
logic_leakage_mw_per_mm2: 3.25  # assumed: ASAP7's cells (OpenROAD), a quarter of them at the low threshold
sram_leakage_mw_per_mib: 1.7    # 0.296 as measured at 0.5 V (second-hand), by the cube of the voltage
wire_ps_per_mm: 534             # CACTI at 32 nm, with repeaters for low energy
wire_pj_per_bit_mm: 0.15        # Keckler et al., IEEE Micro 2011, at 40 nm
wire_pitch_um: 0.1              # assumed
