version: 1
policy: deadline
preempt: true
horizon: 100ms
streams:
  - {name: a, workload: jet_mlp, rate: 29.97, count: 4, phase: 1ms, deadline: 20ms, priority: 1}
  - name: b
    workload: small_cnn
    batch: 10
    precision: int16
    after: a
    cores: [0, 1]
