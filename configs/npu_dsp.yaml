# A conventional NPU of today with a vector DSP beside it. It is our own assumed design and no product.
# It has qc_u's 16,384 MACs, 20 MiB of memory, clock, node and DDR.
version: 1
base: nv_large.yaml
name: npu_dsp
accuracy: >-
  an assumed design. Only what it shares with NVDLA is held against RTL; its newer features and its
  DSP are unmeasured

clock: 1.7GHz
technology:
  node: 3nm
array:
  channels: 32
  kernels: 64
  pixels: 8
  kernel_loads: 4
buffer:
  banks: 32
  entries: 2048
  overlap: true
fetch:
  width: 256
  queue: 2048
  stalls: false
output_stage:
  width: 256
  gap: 0
  input_queue: 1024
  operand_queue: 1024
pooling:
  width: 256
  queue: 1024
  window: 256
  line_buffer: 1024
ocm:
  size: 17MiB
  width: 512
npu:
  operators: >-
    Conv ConvTranspose Gemm MatMul MaxPool AveragePool GlobalAveragePool GlobalMaxPool ReduceMean
    BatchNormalization Add Sum Sub Mul Neg Div Max Min Relu Clip PRelu LeakyRelu Sigmoid Tanh
    HardSigmoid HardSwish Swish Gelu Erf Mish Elu Selu Celu Softplus Softsign Abs Exp Log Pow Sqrt
    Reciprocal Sin Cos Resize Pad Slice Concat Transpose DepthToSpace SpaceToDepth
  depthwise_macs: 2048
  tables: true
  activation_products: true
compiler:
  fuse_pooling: true

# After Cadence's Vision C5, with 128 lanes and 1,024 MACs, at the 1.5 GHz of its Vision Q6.
fallback:
  clock: 1.5GHz
  lanes: 128
  macs: 1024
  memory: 1MiB

ddr:
  read_bandwidth: 128GB/s
  write_bandwidth: 128GB/s
  latency: 100ns
  posted_writes: false

origins:
  assumed: [clock, technology.node, array.channels, array.kernels, array.pixels, array.kernel_loads,
            buffer.banks, buffer.entries, buffer.overlap, fetch.width, fetch.queue, fetch.stalls,
            output_stage.width, output_stage.gap, output_stage.input_queue, output_stage.operand_queue,
            pooling.width, pooling.queue, pooling.window, pooling.line_buffer, ocm.size, ocm.width,
            npu.operators, npu.depthwise_macs, npu.tables, npu.activation_products, compiler.fuse_pooling,
            fallback.clock, fallback.lanes, fallback.macs, fallback.memory, ddr.read_bandwidth,
            ddr.write_bandwidth, ddr.latency, ddr.posted_writes]
