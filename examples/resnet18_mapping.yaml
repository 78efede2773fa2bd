version: 1
cut_after: [/conv1/Conv]
regions:
  - {operators: [/layer1/layer1.0/conv1/Conv], mapping: {partitions: 2, passes: 1}}
