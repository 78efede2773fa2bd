# What `gpnpu-sim validate` simulates. README.md gives the sources.
version: 1
suites:
  - title: GPNPU, YOLO26n cycles
    use: fitted
    note: Four costs against four categories can hardly miss.
    config: qc_u
    workload: yolo26n
    report: qc_u_yolo26n.txt
    figures: [cycles, breakdown.compute, breakdown.data_array, breakdown.mac, breakdown.data_ocm,
              latency_ms, fps, mac_utilization]
    tolerance: {worst: 3%}
  - title: GPNPU, YOLO26n power
    use: fitted
    note: One value against one figure. The report does not say whether it includes DRAM; ours does not.
    config: qc_u
    workload: yolo26n
    report: qc_u_yolo26n.txt
    figures: power.average_mw
    tolerance: {worst: 10%}
  - title: GPNPU, YOLO26n memory
    use: derived
    config: qc_u
    workload: yolo26n
    report: qc_u_yolo26n.txt
    figures: [breakdown.data_external, traffic.ext_read_bytes, traffic.ext_write_bytes,
              memory.spill_bytes, memory.ocm_peak_bytes, memory.lrm_peak_bytes]
    tolerance: {median: 10%, worst: 30%}
  - title: GPNPU, QB datasheet
    use: tested
    note: The datasheet names no channel count, so these check range and order only.
    table: qb_datasheet.csv
  - title: Hailo zoo
    use: fitted
    note: One set of seven values serves both chips. The calls of one context or several were not fitted.
    table: hailo_zoo.csv
    tolerance: {median: 15%, p90: 40%, right: 90%}
  - title: Hailo, other FPS
    use: tested
    table: hailo_pi5.csv
  - title: Hailo context counts
    use: tested
    table: hailo_contexts.csv
  - title: Ascend throughput
    use: fitted
    note: One set of four values serves both chips.
    table: ascend_models.csv
    tolerance: {median: 15%, p90: 35%}
  - title: hls4ml layers
    use: fitted
    note: >-
      The rules were drawn from these reports, and none of them has PF above 1. The outliers are mostly
      Latency layers at a large RF, where the tool needs fewer cycles than it is allowed.
    table: hls4ml_layers.csv
    tolerance: {median: 5%}
  - title: hls4ml SVHN network
    use: fitted
    note: Its layers are among those above.
    table: hls4ml_svhn.csv
    tolerance: {worst: 0.5%}
