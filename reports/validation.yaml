# What `gpnpu-sim validate` simulates. README.md gives the sources. Each tolerance lies just above
# the present error, so that a regression fails. It is no claim of accuracy.
version: 1
suites:
  - title: GPNPU, YOLO26n cycles
    use: fitted
    note: Five free costs can match four measured categories whether or not the model is right.
    config: qc_u
    workload: yolo26n
    report: qc_u_yolo26n.txt
    figures: [cycles, breakdown.compute, breakdown.data_array, breakdown.mac, breakdown.data_ocm,
              latency_ms, fps, mac_utilization]
    tolerance: {worst: 1%}
  - title: GPNPU, YOLO26n wait for DDR
    use: fitted
    note: No number was fitted to it, but it rests on io.overlap, which was chosen from this figure.
    config: qc_u
    workload: yolo26n
    report: qc_u_yolo26n.txt
    figures: breakdown.data_external
    tolerance: {worst: 7%}
  - title: GPNPU, YOLO26n power
    use: fitted
    note: One value against one figure. The report does not say whether it includes DRAM; ours does not.
    config: qc_u
    workload: yolo26n
    report: qc_u_yolo26n.txt
    figures: power.average_mw
    tolerance: {worst: 1%}
  - title: GPNPU, YOLO26n memory
    use: derived
    config: qc_u
    workload: yolo26n
    report: qc_u_yolo26n.txt
    figures: [traffic.ext_read_bytes, traffic.ext_write_bytes, memory.spill_bytes,
              memory.ocm_peak_bytes, memory.lrm_peak_bytes]
    tolerance: {median: 2%, worst: 30%}
  - title: GPNPU, YOLO26n fused steps
    use: fitted
    note: The vendor's compiler may count its steps in another way than we count regions.
    config: qc_u
    workload: yolo26n
    report: qc_u_yolo26n.txt
    figures: regions
    tolerance: {worst: 18%}
  - title: GPNPU, QB datasheet
    use: fitted
    note: >-
      The datasheet names neither the core nor the channels, so each figure stands beside the nearest of twelve
      such pairs. That checks only that the model can reach it. The 3x3 and 7x7 figures each led to a mechanism.
    table: qb_datasheet.csv
    tolerance_by_kind:
      1x1: {worst: 4%}
      3x3: {worst: 5.5%}
      5x5: {worst: 3%}
      7x7: {worst: 3%}
  - title: GPNPU, QB datasheet's transfers
    use: fitted
    note: >-
      No number was fitted to it, but a register is taken as a third of an LRM from it, and the OCM's figure led to
      counting the registers that a tile shifts through. DRAM does not shrink with the node, and the datasheet is older
      than 3 nm chips.
    table: qb_transfers.csv
    tolerance_by_kind:
      7 nm: {worst: 12%}
      3 nm: {median: 4%, worst: 121%}
  - title: Calibration on hidden chips
    use: tested
    note: >-
      The simulator plays the chips, so this tests the method and not the model. "Measured" is a hidden config's
      figure for a network that its fit never saw.
    config: qc_u
    hidden_chips:
      count: 20
      noise: 2%
      measured: [repvgg_a0_person_reid_512, mobilenet_v1, squeezenet1_1, tiny_yolov4, yolov6n, fast_depth,
                 resmlp12_relu, whisper_tiny_10s_encoder]
      unseen: [resnet18, resnext26_32x4d, mobilenet_v2, yolov8n, yolov5n_seg, vit_tiny]
    tolerance_by_kind:
      cycles: {median: 3%, least_held: 70%, most_held: 90%}
      power: {median: 5%, least_held: 70%, most_held: 90%}
  - title: Calibration with a mechanism withheld
    use: tested
    note: The same, but these chips fuse no operators, and the fit must take it that they do.
    config: qc_u
    hidden_chips:
      count: 4
      noise: 2%
      withheld: [compiler.fusion=false]
      measured: [repvgg_a0_person_reid_512, mobilenet_v1, squeezenet1_1, tiny_yolov4, yolov6n, fast_depth,
                 resmlp12_relu, whisper_tiny_10s_encoder]
      unseen: [resnet18, resnext26_32x4d, mobilenet_v2, yolov8n, yolov5n_seg, vit_tiny]
    tolerance_by_kind:
      cycles: {median: 15%}
      power: {median: 10%}
  - title: NVDLA, layers on nv_small
    use: fitted
    note: Two latencies are fitted to these.
    table: nvdla_small_layers.csv
    figures: cycles
    listed: 10
    tolerance: {median: 0.5%, p90: 1.5%, worst: 6%}
  - title: NVDLA, layers
    use: tested
    note: No value was fitted to these sizes, but their rows were in view when the rules were written.
    table: nvdla_layers.csv
    figures: cycles
    listed: 20
    tolerance: {median: 1.2%, p90: 4.5%, worst: 16%}
  - title: NVDLA, networks
    use: tested
    table: nvdla_networks.csv
    figures: cycles
    tolerance: {worst: 2%}
  - title: NVDLA, bytes of layers on nv_small
    use: derived
    table: nvdla_small_layers.csv
    figures: [traffic.ext_read_bytes, traffic.ext_write_bytes]
    listed: 2
    tolerance: {worst: 0%}
  - title: NVDLA, bytes of layers
    use: derived
    table: nvdla_layers.csv
    figures: [traffic.ext_read_bytes, traffic.ext_write_bytes]
    listed: 2
    tolerance: {worst: 0%}
  - title: NVDLA, bytes of networks
    use: derived
    table: nvdla_networks.csv
    figures: [traffic.ext_read_bytes, traffic.ext_write_bytes]
    listed: 2
    tolerance: {worst: 0%}
  - title: NVDLA, NVIDIA's estimates
    use: tested
    note: These are estimates and no measurements. Nothing is fitted to them.
    table: nvdla_estimates.csv
    tolerance_by_kind:
      area at 28 nm: {worst: 24%}
      area at 16 nm: {worst: 27%}
      power at 16 nm: {worst: 370%}
      FPS: {median: 5%, worst: 53%}
  - title: Area of real cores
    use: cross-validated
    note: One value, technology.layout_overhead, is fitted to the other cores. None of them is a GPNPU.
    core_areas: core_areas.csv
    tolerance: {median_factor: 1.6, worst_factor: 2.5}
  - title: Energy of real cores
    use: cross-validated
    note: >-
      One value, technology.operand_energy, is fitted to the other cores. This checks a MAC with its operands, and
      how nodes scale it. It does not check a GPNPU's ALU, instructions and clock.
    core_energies: core_energies.csv
    tolerance: {median_factor: 2, worst_factor: 3.5}
  - title: Clock against voltage
    use: fitted
    note: The threshold of 0.47 V is fitted to all tables, and one scale to each.
    voltage_law: voltage_frequency.csv
    tolerance: {median: 5.5%, worst: 30%}
  - title: Hailo zoo
    use: fitted
    note: One set of eight values serves both chips and all fitted tables. One of them sets where the cliff lies.
    table: hailo_zoo.csv
    tolerance: {median: 13%, p90: 35%, right: 97%}
  - title: Hailo zoo, more families
    use: fitted
    table: hailo_zoo_families.csv
    tolerance: {median: 12%, p90: 45%, right: 97%}
  - title: Hailo, new families
    use: tested
    note: >-
      No fit sees these. Their misses led to three mechanisms: the start of a tile (NanoDet), the layers of a PReLU
      (the face landmarks) and the split of a large softmax (SegFormer).
    table: hailo_unseen.csv
    tolerance: {median: 18%, p90: 36%, least_held: 75%, right: 97%}
  - title: Hailo, other FPS
    use: fitted
    note: YOLOv8n led to the stall of reads behind writes.
    table: hailo_pi5.csv
    tolerance_by_kind:
      one lane: {median: 20%, worst: 22%}
      batch curve: {median: 10%, worst: 13%}
      four lanes: {worst: 27%}
  - title: Hailo on one lane, other binaries
    use: fitted
    table: hailo_one_lane.csv
    tolerance_by_kind:
      Hailo-8: {median: 15%, worst: 61%}
      Hailo-8L: {median: 20%, worst: 41%}
  - title: Hailo context counts
    use: fitted
    note: YOLO11n's count chose between two minima of the fit.
    table: hailo_contexts.csv
    tolerance: {worst: 0%}
  - title: Hailo allocations
    use: fitted
    note: >-
      No value was fitted to these, but they gave a norm its 20 controllers. Rows of older
      releases show how far the vendor's compiler differs from itself.
    table: hailo_allocations.csv
    tolerance_by_kind:
      contexts: {median: 0%}
      pieces: {median: 16%}
      subclusters: {median: 26%}
  - title: Ascend throughput
    use: fitted
    note: One set of five values serves both chips and both tables.
    table: ascend_models.csv
    tolerance: {median: 5.5%, p90: 17%}
  - title: Ascend, more families
    use: fitted
    table: ascend_families.csv
    tolerance: {median: 9%, p90: 26%}
  - title: Ascend, new families
    use: tested
    note: >-
      No fit sees these. Their misses led to three mechanisms: unaligned rows of maps (ShuffleNetV2), a concat without a
      copy (DenseNet) and an LSTM's directions in turn (CRNN).
    table: ascend_unseen.csv
    tolerance: {median: 15%, p90: 28%, least_held: 75%}
  - title: Ascend, language models
    use: tested
    note: Most sources leave conditions open. We are too fast on every row.
    table: ascend_llm.csv
    tolerance_by_kind:
      first token: {median: 66%}
      decoding: {median: 35%}
  - title: hls4ml layers
    use: fitted
    note: >-
      The rules were drawn from these reports, and none of them has PF above 1. The outliers are mostly
      Latency layers at a large RF, where the tool needs fewer cycles than it is allowed.
    table: hls4ml_layers.csv
    tolerance: {worst: 1%}
    tolerance_by_kind:
      convolution, io_parallel: {worst: 5%}
      convolution, io_stream, Latency: {median: 1%, p90: 3.5%, worst: 67%}
      convolution, io_stream, Resource: {median: 4.5%, worst: 14%}
      dense, io_parallel, Latency: {median: 1%, p90: 265%, worst: 1710%}
      dense, io_stream, Latency: {median: 1%, worst: 52%}
      dense, io_stream, Resource: {median: 1%, p90: 11%, worst: 46%}
      pooling: {median: 1%, worst: 52%}
      softmax: {p90: 1%, worst: 86%}
  - title: hls4ml SVHN network
    use: fitted
    note: Its layers are among those above.
    table: hls4ml_svhn.csv
    tolerance: {worst: 0.5%}
  - title: DRAM, against Ramulator
    use: derived
    note: >-
      The reference is a simulator, not silicon: "Measured" is the share of the pins' peak that Ramulator 2.1
      reached. The references agree where DRAMsim3 is within 5% of it, or has no such device. Nothing is fitted.
    dram_patterns: dram_patterns.csv
    tolerance_by_kind:
      references agree: {median: 0.5%, p90: 5%}
      references differ: {median: 3%}
