version: 1
cut_after: [b]
regions:
  - {operators: [a, b], mapping: {packing: blocks, passes: 2, chunks_cut: input}}
  - operators: [c, d]
    mapping: {split: channels, cores: 2, partitions: 1, load_buffers: 1}
