// How a convolution is cut to fit the buffer.
#pragma once

#include "graph/geometry.hpp"
#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"

namespace npusim::npu {

/// Any product, as the array sees it.
struct Convolution {
  WindowAxis down;
  WindowAxis across;
  int64_t channels = 1;  ///< That one kernel reads.
  int64_t kernels = 1;
  int64_t times = 1;
  bool is_depthwise = false;
  bool is_of_an_image = false;
  bool is_filled_with_zeros = false;
};

/// One hardware layer, with the bytes that it reads.
struct Piece {
  ArrayWork work;
  int64_t input_bytes = 0;
  int64_t weight_bytes = 0;
  bool finds_its_weights = false;
};

/// Cuts rows as NVDLA's compiler does, and columns and channels where that one would fail. Nothing
/// if not even one window of one atom fits the buffer.
std::vector<Piece> cut(const Convolution& layer, const Parameters& chip);

}  // namespace npusim::npu
