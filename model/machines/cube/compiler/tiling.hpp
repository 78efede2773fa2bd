#pragma once

#include <limits>
#include <map>

#include "core/cache_key.hpp"
#include "graph/geometry.hpp"
#include "machines/cube/compiler/op_graph.hpp"
#include "machines/cube/program.hpp"

namespace npusim::cube {

/// Bytes that a kernel reads or writes once, and how many of them are in DDR and not in the L2.
struct Footprint {
  Bytes bytes;
  Bytes in_ddr;
  std::vector<Extent> tensors = {};  ///< Where the bytes of `in_ddr` lie.

  Footprint& operator+=(const Footprint& other) {
    bytes += other.bytes;
    in_ddr += other.in_ddr;
    tensors.insert(tensors.end(), other.tensors.begin(), other.tensors.end());
    return *this;
  }
  Footprint part(double share) const {
    const auto part_of = [&](Bytes whole) { return Bytes(ceil_to_int(whole.real() * share)); };
    Footprint part{part_of(bytes), part_of(in_ddr), tensors};
    for (Extent& tensor : part.tensors) tensor.size = part_of(tensor.size);
    return part;
  }
};

/// What passes through the UB in the whole kernel.
struct VectorSide {
  Footprint in;
  Footprint out;
  double passes = 0;
  int64_t instructions = 0;  ///< For each tile.
  /// For work in rounds that depend on each other, as in an NMS: the instructions of all rounds,
  /// and how many cores can share the work.
  int64_t serial_instructions = 0;
  int64_t most_cores = std::numeric_limits<int64_t>::max();
};

/// A convolution or a matrix product as `groups` products of m × k by k × n, padded to blocks.
struct Gemm {
  int64_t groups = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t depth_bytes = 1;  ///< k, in bytes.
  int64_t pixel_bytes = 1;  ///< One pixel of the left operand in L1, before windows are unrolled.
  Window window;            ///< No axes for a matrix product.
  bool transposed = false;
  /// Set where the vector unit must unpack the right operand from another number format: the ratio
  /// of its stored size to its size in L1.
  std::optional<double> packing;
  int64_t width = 2;  ///< Bytes of an element in L1.

  /// The size of the left operand for `rows` rows of m, including a convolution's halo.
  double left_bytes(int64_t rows) const;
  /// The size of the right operand in FRACTAL_Z.
  Bytes right_bytes() const { return Bytes(depth_bytes) * n * groups; }
  Bytes stored_right_bytes() const {
    return packing ? Bytes(ceil_to_int(right_bytes().real() * *packing)) : right_bytes();
  }
};
Gemm gemm_of(const OpGraph& graph, OpId id);

/// The kernel's estimated cycles, used only to choose between plans.
double estimate(const Kernel& kernel, const Parameters& chip);

/// The tiling as text, as in "8 cores x 4 tiles of 64x128".
std::string tiling_of(const Kernel& kernel);
Alternative alternative_of(const Kernel& kernel, const Parameters& chip);

Kernel tile_vector_kernel(const VectorSide& side, const Parameters& chip);

/// Tiles products for one chip. Networks repeat their blocks, so it remembers its searches.
class CubeTiler {
 public:
  explicit CubeTiler(const Parameters& chip) : chip_(chip) {}

  /// `spare_l2` is the free L2, which caches operands that are read more than once. Gives nothing
  /// if no tile fits the buffers.
  std::optional<Kernel> tile(const Gemm& gemm, const Footprint& left, const Footprint& right,
                             const VectorSide& side, Bytes spare_l2);

 private:
  const Parameters& chip_;
  std::map<CacheKey, std::optional<Kernel>> known_;
};

}  // namespace npusim::cube
