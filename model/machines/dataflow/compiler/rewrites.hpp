// Each is a Rewrite that keeps the function of the node that it replaces.
#pragma once

#include "patterns/rewriter.hpp"

namespace npusim::rewrites {

using Tensors = std::vector<TensorId>;

/// For a ConvTranspose whose kernel equals its stride.
Tensors convolution_and_depth_to_space(Emitter& emit);
/// For a 3x3 ConvTranspose of stride 2 and padding 1.
Tensors extended_kernel_and_crop(Emitter& emit);
/// For a Conv: widens its output to a multiple of 8.
Tensors pad_and_crop(Emitter& emit);
/// For a GroupNormalization of one group, or the Reshape that ends its exported form.
Tensors group_norm_from_plain_operators(Emitter& emit);

/// The `expand_` rewrites replace indexing with sums of products. An element's weight is tent(t) =
/// relu(1 - sqrt(t * t)) of its distance t from the index, which is one-hot at whole numbers.
Tensors expand_grid_sample(Emitter& emit);
Tensors expand_gather_elements(Emitter& emit);
Tensors expand_scatter_nd(Emitter& emit);
/// Exact where values are equal or differ by at least kTopKResolution.
Tensors expand_top_k(Emitter& emit);

constexpr double kTopKResolution = 1.0 / (1 << 20);

}  // namespace npusim::rewrites
