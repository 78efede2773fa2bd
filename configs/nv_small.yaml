# NVDLA with 64 MACs, on the same bench as nv_large.
version: 1
base: nv_large.yaml
name: nv_small

array: {channels: 8, kernels: 8}
atom: 8
buffer: {banks: 32, entries: 512}
fetch: {width: 8}
output_stage: {width: 1, input_queue: 8, operand_queue: 16}
pooling: {width: 1, queue: 8}
ddr: {read_bandwidth: 8GB/s, write_bandwidth: 8GB/s}

origins:
  published: [array.channels, array.kernels, atom, buffer.banks, buffer.entries, fetch.width,
              output_stage.width, output_stage.input_queue, output_stage.operand_queue, pooling.width,
              pooling.queue, ddr.read_bandwidth, ddr.write_bandwidth]
