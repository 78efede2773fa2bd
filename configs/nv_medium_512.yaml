# NVDLA with 512 MACs, on the same bench as nv_large.
version: 1
base: nv_large.yaml
name: nv_medium_512

array: {channels: 32, kernels: 16}
atom: 16
buffer: {banks: 32, entries: 512}
fetch: {width: 16}
output_stage: {width: 4, input_queue: 64, operand_queue: 64}
pooling: {width: 2, queue: 32}
ddr: {read_bandwidth: 16GB/s, write_bandwidth: 16GB/s}

origins:
  published: [array.channels, array.kernels, atom, buffer.banks, buffer.entries, fetch.width,
              output_stage.width, output_stage.input_queue, output_stage.operand_queue, pooling.width,
              pooling.queue, ddr.read_bandwidth, ddr.write_bandwidth]
