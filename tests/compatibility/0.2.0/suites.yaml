version: 1
suites:
  - {title: Bench, use: tested, table: measurements.csv}
  - {title: Report, use: tested, config: qc_u, workload: workloads/tddfa_mobilenet_v1.trace, report: report.txt, figures: [cycles]}
