# Energy and area of a GPNPU at 3 nm. A chip's config inherits from this one.
#
# Energies are half of those at 7 nm in Jouppi et al., "Ten Lessons From Three Generations Shaped
# Google's TPUv4i", ISCA 2021, table 2; foundries claim about that much. Areas are second-hand.
version: 1
machine: gpnpu

energy:
  int8_mac: 0.05   # pJ: a multiply and a 32-bit add
  wide_mac: 0.25   # pJ: the same in fp16, and taken for int16 too
  alu: 1           # pJ: a 32-bit instruction in one PE, with its registers
  lrm: 0.44        # pJ a byte at 4 KiB, from the table's 8 kB SRAM
  ocm: 3.5         # pJ a byte at 16 MiB, from its 1 MB SRAM by the root of the size
  edge: 1.6        # pJ a byte; assumed: 2 mm of wire at 0.1 pJ a bit and millimetre
  broadcast: 3.2   # pJ a byte; assumed: twice that length
  gated: 0.1       # assumed: the share of its clock energy that an idle or stalled PE still takes
  dram: 64         # pJ a byte: LPDDR4
  dram_activate: 0.9 # pJ a byte of a row: 909 pJ for 1 KB of HBM2 in O'Connor et al., MICRO 2017; assumed for others
  leakage: 20      # mW a square millimetre

area:
  mac: 11          # square micrometres
  pe: 1500         # square micrometres: ALU, registers and wiring
  edge: 1300       # square micrometres for a byte a cycle; assumed: 8 wires of 2 mm at an 80 nm pitch
  broadcast: 2600  # likewise, at twice the length
  lrm: 0.375       # square millimetres a MiB: small macros take half as much again
  ocm: 0.25        # square millimetres a MiB
