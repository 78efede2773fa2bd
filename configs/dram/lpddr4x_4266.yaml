# LPDDR4X-4266, a 16-bit channel. 8.53 GB/s at the pins.
#
# Source: github.com/tukl-msd/DRAMSys, configs/memspec/JEDEC_512Mbx16_LPDDR4-4266.json at 2107966.
# CL holds tDQSCK, and WR and write_to_read the further clock that DRAMSys checks. That file is of
# LPDDR4; LPDDR4X is assumed to time alike.
version: 1
clock_period: 469ps
burst_bytes: 32
burst_clocks: 8
bank_groups: 1
banks_per_group: 8
rows: 65536
page_bytes: 2048
mapping: [row, bank, column]
timings:
  CL: 40
  CWL: 18
  RCD: 39
  RP: 39
  RAS: 90
  RC: 129
  RTP: 17
  WR: 40
  CCD_S: 8
  CCD_L: 8
  RRD_S: 22
  RRD_L: 22
  FAW: 86
  RFC: 599
  REFI: 8341
  read_to_write: 32
  write_to_read_S: 49
  write_to_read_L: 49

# Extrapolated from lpddr4_3200.yaml, with the I/O supply at 0.6 V; we know no data sheet of LPDDR4X. The interface
# is assumed.
power:
  data_pins: 16
  read_pj_per_bit: 7.09
  write_pj_per_bit: 4.58
  interface_read_pj_per_bit: 1.5
  interface_write_pj_per_bit: 2.5
  activate_nj: 1.2
  standby_mw: 33.8
  power_down_mw: 5.9
  self_refresh_mw: 1.2
