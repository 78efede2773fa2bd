# LPDDR5-6400, a 16-bit channel in bank-group mode with bursts of 16. 12.8 GB/s at the pins.
#
# Source: github.com/CMU-SAFARI/ramulator2, LPDDR5_6400 and LPDDR5_8Gb_x16 at c5b1c3a.
version: 1
clock_period: 1250ps
burst_bytes: 32
burst_clocks: 2
bank_groups: 4
banks_per_group: 4
rows: 32768
page_bytes: 2048
mapping: [row, bank, column, group]
timings:
  CL: 17
  CWL: 9
  RCD: 15
  RP: 15
  RAS: 34
  RC: 49
  RTP: 8
  WR: 28
  CCD_S: 2
  CCD_L: 4
  RRD_S: 4
  RRD_L: 4
  FAW: 16
  RFC: 168
  REFI: 3125
  read_to_write: 12
  write_to_read_S: 16
  write_to_read_L: 23

# Second-hand, from Micron's data sheets of LPDDR5X (Y52P, table 18; Y52Q for the two sleeping states); we know none
# of LPDDR5. The activation is that of LPDDR4, and the interface is assumed.
power:
  data_pins: 16
  read_pj_per_bit: 3.85
  write_pj_per_bit: 2.27
  interface_read_pj_per_bit: 1.5
  interface_write_pj_per_bit: 2.5
  activate_nj: 1.2
  standby_mw: 37.1
  power_down_mw: 5.4
  self_refresh_mw: 0.8
