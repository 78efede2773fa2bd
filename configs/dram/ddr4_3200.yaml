# DDR4-3200, a 64-bit channel of eight x8 8 Gb parts. 25.6 GB/s at the pins.
#
# Source: github.com/umd-memsys/DRAMsim3, configs/DDR4_8Gb_x8_3200.ini at 2981759, and
# github.com/CMU-SAFARI/ramulator2, DDR4_3200AA at c5b1c3a. RFC is the former's, and read_to_write the latter's.
version: 1
clock_period: 625ps
burst_bytes: 64
burst_clocks: 4
bank_groups: 4
banks_per_group: 4
rows: 65536
page_bytes: 8192
mapping: [row, bank, column, group]
timings:
  CL: 22
  CWL: 16
  RCD: 22
  RP: 22
  RAS: 52
  RC: 74
  RTP: 12
  WR: 24
  CCD_S: 4
  CCD_L: 8
  RRD_S: 4
  RRD_L: 8
  FAW: 34
  RFC: 560
  REFI: 12480
  read_to_write: 12
  write_to_read_S: 24
  write_to_read_L: 32

# Eight parts. Second-hand, from the maximum currents in Micron's MT40A data sheet (table 148) at 2400 Mb/s; the
# activation and self-refresh from DRAMSys, configs/memspec/MICRON_4Gb_DDR4-2400_8bit_A.json. The interface is the figure
# for DDR3 and DDR4 in Jouppi et al., ISCA 2021, table 2, which may include some of the device.
power:
  data_pins: 64
  read_pj_per_bit: 6.31
  write_pj_per_bit: 5.56
  interface_read_pj_per_bit: 20.3
  interface_write_pj_per_bit: 20.3
  activate_nj: 8.1
  standby_mw: 386
  power_down_mw: 300
  self_refresh_mw: 194
