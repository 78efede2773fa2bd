version: 1
name: stored
policy: deadline
preempt: true
horizon: 20ms
streams:
  - {name: look, workload: camera.trace, kernels: kernels.yaml, rate: 200, count: 2, phase: 1ms, deadline: 4ms, priority: 1, cores: [0]}
  - {name: sort, workload: jet_mlp, batch: 4, after: look}
  - {name: talk, workload: model.json, prompt: 8, generate: 2, rate: 50}
  - {name: moved, workload: workloads/tddfa_mobilenet_v1.trace, rate: 50}
