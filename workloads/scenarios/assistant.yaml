# A camera's detector beside a language model that answers a question every two seconds.
version: 1
preempt: true
streams:
  - {name: detect, workload: yolo26n, rate: 30, deadline: 10ms, priority: 1}
  - {name: answer, workload: llama3_2_1b, prompt: 256, generate: 64, precision: w4a16, rate: 0.5}
