# Kernels for the way from a camera to a network: --kernels image. Images are [frames, channels, rows,
# columns]. Each count is derived from the algorithm in fixed point; none was measured on a chip.
version: 1
kernels:
  Demosaic:
    outputs: {shape: [in0.0, 3, in0.2, in0.3]}
    window: 3
    per_output: {alu: 15 / 3, neighbours: 6 / 3}
    counted: >-
      Bilinear, from one Bayer plane. All PEs run one stream, so each pixel forms all four averages
      (across, down, cross, diagonal) in 4 adds and 4 shifts, and 7 selects pick its 3 colours. It reads
      its 4 neighbours, and the vertical sums on its left and right.

  Nv12ToRgb:
    outputs: {shape: [in0.0, 3, in0.2 * 2 / 3, in0.3]}
    per_output: {alu: 21 / 3}
    counted: >-
      From one plane whose last third is the interleaved chroma. A pixel takes 3 subtractions of offsets,
      the 5 products and 4 adds of the BT.601 matrix, 3 shifts and 6 clamps.

  ColourConvert:
    outputs: same
    per_output: {macs: in0.1, alu: 4}
    counted: >-
      A matrix over the channels, as for colour correction or RGB to YUV. Each result takes a MAC for
      each channel, an offset, a shift and 2 clamps.

  Gamma:
    outputs: {type: u8}
    per_output: {nonlinear: 1}
    counted: One curve for each sample, which also brings it to 8 bits.

  Letterbox:
    outputs: {shape: [in0.0, in0.1, height, width]}
    window: 2
    per_output:
      alu: 1 + 12 * min(height / in0.2, width / in0.3) ** 2 * in0.2 * in0.3 / (height * width)
    counted: >-
      A bilinear resize that keeps the aspect, and bars up to the attributes height and width. Every
      result takes a select. Those in the picture take 3 interpolations, each a subtraction, a product,
      a shift and an add.

  Normalize:
    outputs: {type: i8}
    per_output: {alu: 5}
    counted: Subtract the channel's mean, multiply by its scale, shift, and clamp twice to 8 bits.
