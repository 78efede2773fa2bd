# Only for DianNao's area. Both figures are estimates, from github.com/danieltyukov/chipleap.
version: 1
base: 28nm
logic_area: 32.83
sram_cell_um2: 0.5212
