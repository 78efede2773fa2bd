# LPDDR4-3200, a 16-bit channel. 6.4 GB/s at the pins.
#
# Source: github.com/tukl-msd/DRAMSys, configs/memspec/JEDEC_512Mbx16_LPDDR4-3200.json at 2107966.
# CL holds tDQSCK, and WR and write_to_read the further clock that DRAMSys checks.
version: 1
clock_period: 625ps
burst_bytes: 32
burst_clocks: 8
bank_groups: 1
banks_per_group: 8
rows: 65536
page_bytes: 2048
mapping: [row, bank, column]
timings:
  CL: 31
  CWL: 14
  RCD: 29
  RP: 29
  RAS: 68
  RC: 97
  RTP: 12
  WR: 30
  CCD_S: 8
  CCD_L: 8
  RRD_S: 16
  RRD_L: 16
  FAW: 64
  RFC: 448
  REFI: 6246
  read_to_write: 27
  write_to_read_S: 39
  write_to_read_L: 39

# Derived from the currents in DRAMSys, configs/memspec/MICRON_6Gb_LPDDR4-3200_32bit_A.json. The interface is as
# measured at 65 nm by Kim et al., IEEE TCAS-II 65(12), 2018.
power:
  data_pins: 16
  read_pj_per_bit: 8.54
  write_pj_per_bit: 5.11
  interface_read_pj_per_bit: 1.83
  interface_write_pj_per_bit: 5.68
  activate_nj: 1.2
  standby_mw: 34.1
  power_down_mw: 6.3
  self_refresh_mw: 1.2
