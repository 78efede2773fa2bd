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
  dram: 64         # pJ a byte: LPDDR4
  leakage: 20      # mW a square millimetre

area:
  mac: 11          # square micrometres
  pe: 1500         # square micrometres: ALU, registers and wiring
  lrm: 0.375       # square millimetres a MiB: small macros take half as much again
  ocm: 0.25        # square millimetres a MiB
