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
