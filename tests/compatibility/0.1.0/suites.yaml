version: 1
suites:
  - {title: Bench, use: tested, table: measurements.csv}
