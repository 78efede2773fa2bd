# NVDLA with 1,024 MACs, on the same bench as nv_large.
version: 1
base: nv_large.yaml
name: nv_medium_1024_full

array: {channels: 32, kernels: 32}
atom: 32
buffer: {banks: 32, entries: 512}
fetch: {width: 32}
output_stage: {width: 8, input_queue: 256, operand_queue: 256}
pooling: {width: 4, queue: 128}
ddr: {read_bandwidth: 32GB/s, write_bandwidth: 32GB/s}

origins:
  published: [array.channels, array.kernels, atom, buffer.banks, buffer.entries, fetch.width,
              output_stage.width, output_stage.input_queue, output_stage.operand_queue, pooling.width,
              pooling.queue, ddr.read_bandwidth, ddr.write_bandwidth]
