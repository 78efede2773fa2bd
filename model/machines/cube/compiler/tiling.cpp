#include "machines/cube/compiler/tiling.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/cube/compiler/vector_costs.hpp"
#include "machines/cube/timing.hpp"

namespace npusim::cube {
namespace {

/// The share of `footprint` that each core moves, once for each tile.
Traffic spread_over(const Footprint& footprint, const Kernel& kernel) {
  return {Bytes(ceil_div(footprint.bytes.count(), kernel.cores)), footprint.in_ddr, kernel.tiles,
          1};
}

void add_vector_side(Kernel& kernel, const VectorSide& side) {
  kernel.into_ub = spread_over(side.in, kernel);
  kernel.out = spread_over(side.out, kernel);
  kernel.vector = {
      side.passes / real(kernel.cores) / real(kernel.tiles),
      side.instructions + ceil_div(side.serial_instructions, kernel.cores * kernel.tiles)};
}

/// Sizes for cutting `blocks` into equal tiles of at most `most`, the largest first. A larger
/// `most` only adds sizes, so that a larger buffer loses no tiling.
std::vector<int64_t> tile_sizes(int64_t blocks, int64_t most) {
  std::vector<int64_t> sizes;
  for (int64_t power = 1; power <= std::min(most, 2 * blocks); power *= 2) {
    for (const int64_t limit : {power, power + power / 2}) {
      const int64_t size = ceil_div(blocks, ceil_div(blocks, limit));
      if (size <= most) append_once(sizes, size);
    }
  }
  std::reverse(sizes.begin(), sizes.end());
  return sizes;
}

class TilingSearch {
 public:
  TilingSearch(const Gemm& gemm, const Footprint& left, const Footprint& right,
               const VectorSide& side, Bytes spare_l2, const Parameters& chip)
      : gemm_(gemm), left_(left), right_(right), side_(side), spare_l2_(spare_l2), chip_(chip) {}

  std::optional<Kernel> run() && {
    for (int64_t by_groups = 1; by_groups <= std::min(chip_.cores, gemm_.groups); ++by_groups) {
      for (int64_t by_n = 1; by_n <= std::min(chip_.cores / by_groups, gemm_.n / kBlock); ++by_n) {
        const int64_t by_m = std::min(chip_.cores / by_groups / by_n, gemm_.m / kBlock);
        try_tiles({by_groups, by_m, by_n},
                  {ceil_div(gemm_.groups, by_groups), ceil_div(gemm_.m / kBlock, by_m),
                   ceil_div(gemm_.n / kBlock, by_n)});
      }
    }
    if (std::isinf(least_)) return std::nullopt;
    best_.runner_up = runner_up_;
    return std::move(best_);
  }

 private:
  struct Grid {
    int64_t groups;
    int64_t m;
    int64_t n;
  };

  int64_t slot_of(Bytes buffer) const { return buffer.count() / chip_.slots(); }

  /// Tries each tile size for one division among the cores. `share` is one core's part, in groups
  /// and blocks.
  void try_tiles(const Grid& cores, const Grid& share) {
    const double ub_per_result = (side_.in.bytes + side_.out.bytes).real() /
                                 (real(gemm_.groups) * real(gemm_.m) * real(gemm_.n));
    const int64_t results =
        std::min(slot_of(chip_.l0c) / kAccumulatorBytes,
                 saturate(real(slot_of(chip_.ub)) / std::max(ub_per_result, 1.0)));
    const int64_t blocks = std::max<int64_t>(results / (kBlock * kBlock), 1);
    for (const int64_t n :
         tile_sizes(share.n, std::min(blocks, slot_of(chip_.l0b) / (kBlock * kBlockBytes)))) {
      for (const int64_t m :
           tile_sizes(share.m, std::min(blocks / n, slot_of(chip_.l0a) / (kBlock * kBlockBytes)))) {
        for (const bool weights_outside : {true, false})
          consider(cores, {share.groups, ceil_div(share.m, m), ceil_div(share.n, n)}, m * kBlock,
                   n * kBlock, weights_outside);
      }
    }
  }

  /// One operand of the two tile loops.
  struct Operand {
    const Footprint& footprint;
    double tile_bytes;
    int64_t tiles;
    bool stays = false;
  };

  /// The outer operand's tile may stay in L1 across the inner loop, and the whole of the inner
  /// operand across the outer loop. Staying saves loads, but bunches the rest, so each way is
  /// tried.
  void consider(const Grid& cores, const Grid& tiles, int64_t m, int64_t n, bool weights_outside) {
    Operand maps{left_, gemm_.left_bytes(m), tiles.m};
    Operand weights{right_, real(gemm_.depth_bytes) * real(n), tiles.n};
    Operand& outer = weights_outside ? weights : maps;
    Operand& inner = weights_outside ? maps : weights;
    tried_.cores = cores.groups * cores.m * cores.n;
    tried_.tiles = checked_mul(tiles.groups, checked_mul(tiles.m, tiles.n));
    tried_.product = {m, n, gemm_.depth_bytes};
    if (cube_cycles(tried_.product, chip_) * real(tried_.tiles) >= worth_trying()) return;
    for (const bool outer_stays : {true, false}) {
      for (const bool inner_stays : {true, false}) {
        if ((outer_stays && inner.tiles == 1) ||
            (inner_stays && (outer.tiles == 1 || tiles.groups > 1)))
          continue;
        outer.stays = outer_stays;
        inner.stays = inner_stays;
        if (const auto chunks = fewest_chunks(outer, inner, tiles.groups))
          try_chunks(outer, inner, *chunks);
      }
    }
  }

  /// The fewest chunks with which the streamed operands fit in L1, beside the operands that stay
  /// there.
  std::optional<int64_t> fewest_chunks(const Operand& outer, const Operand& inner,
                                       int64_t groups) const {
    const double slots = real(chip_.slots());
    const double room =
        chip_.l1.real() -
        (outer.stays ? outer.tile_bytes * std::min(slots, real(outer.tiles * groups)) : 0) -
        (inner.stays ? inner.tile_bytes * real(inner.tiles) : 0);
    const double streamed =
        (outer.stays ? 0 : outer.tile_bytes) + (inner.stays ? 0 : inner.tile_bytes);
    const double chunks = streamed * slots / std::max(room, 1.0);
    if (room < 0 || chunks > real(gemm_.depth_bytes / kBlockBytes)) return std::nullopt;
    return std::max<int64_t>(ceil_to_int(chunks), 1);
  }

  /// More chunks let the cube start sooner, and each costs a round trip.
  void try_chunks(const Operand& outer, const Operand& inner, int64_t fewest) {
    constexpr int64_t most_by_choice = 16;
    Kernel& kernel = tried_;
    Product& tile = kernel.product;
    const int64_t depth_blocks = gemm_.depth_bytes / kBlockBytes;
    const int64_t step_blocks =
        std::min(slot_of(chip_.l0a) / tile.m, slot_of(chip_.l0b) / tile.n) / kBlockBytes;
    const int64_t period = outer.stays ? inner.tiles : 1;
    add_vector_side(kernel, side_);
    kernel.into_l1 = {
        traffic(outer, period, kernel.tiles / period, 1),
        traffic(inner, 1, inner.stays ? inner.tiles : kernel.tiles, inner.stays ? 1 : outer.tiles)};
    if (gemm_.packing)
      unpack(kernel, kernel.into_l1[kernel.into_l1[0].is_weights ? 0 : 1], *gemm_.packing);
    for (int64_t power = 1; power < 2 * std::max(fewest, most_by_choice / 2 + 1); power *= 2) {
      tile.chunks = std::min(power, depth_blocks);
      tile.steps = ceil_div(ceil_div(depth_blocks, tile.chunks), step_blocks);
      if (tile.chunks >= fewest) offer(kernel);
      if (tile.chunks == depth_blocks) break;
    }
  }

  /// The estimate that a tiling must beat to be chosen, or to be the runner-up.
  double worth_trying() const {
    if (!logs_) return least_;
    return runner_up_ ? runner_up_->estimate : HUGE_VAL;
  }

  /// Each core unpacks what it loads.
  void unpack(Kernel& kernel, Traffic& weights, double packing) const {
    kernel.vector.passes +=
        kUnpackPasses * weights.per_core.real() / real(gemm_.width * kernel.tiles);
    kernel.vector.instructions += ceil_to_int(kUnpackPasses);
    weights.per_core = Bytes(ceil_to_int(weights.per_core.real() * packing));
  }

  void offer(const Kernel& kernel) {
    const double cycles = estimate(kernel, chip_);
    const double loser = std::max(cycles, least_);
    // An equal estimate is the same tiling with its loops in the other order.
    if (logs_ && cycles != least_ && loser < (runner_up_ ? runner_up_->estimate : HUGE_VAL))
      runner_up_ = alternative_of(cycles < least_ ? best_ : kernel, chip_);
    if (cycles >= least_) return;
    least_ = cycles;
    best_ = kernel;
  }

  /// Cores read a shared operand at about the same time, so only one of them misses the L2. Each of
  /// the later `sweeps` over the operand misses again on the part that the L2 has no room for.
  Traffic traffic(const Operand& operand, int64_t period, int64_t times, int64_t sweeps) const {
    const Bytes in_ddr = operand.footprint.in_ddr;
    return {Bytes(ceil_to_int(operand.tile_bytes * real(times))),
            in_ddr + std::max(in_ddr - spare_l2_, Bytes()) * (sweeps - 1), times, period,
            &operand.footprint == &right_};
  }

  const Gemm& gemm_;
  const Footprint& left_;
  const Footprint& right_;
  const VectorSide& side_;
  Bytes spare_l2_;
  const Parameters& chip_;
  Kernel tried_;
  Kernel best_;
  double least_ = HUGE_VAL;
  bool logs_ = is_logged(Verbosity::decisions);
  std::optional<Alternative> runner_up_;
};

/// Says how the kernel walks through its tensors in DDR. A map lies in 5HD, as planes of 32-byte
/// pixels, and a matrix row by row. Weights were laid out in the order of their tiles.
void add_tensors(Kernel& kernel, const Gemm& gemm, const Footprint& maps, const Footprint& weights,
                 const VectorSide& side) {
  const Product& tile = kernel.product;
  const bool is_map = !gemm.window.axes.empty();
  double pixels = 1;
  double input_pixels = 1;
  for (const auto& axis : gemm.window.axes) {
    pixels *= real(axis.output);
    input_pixels *= real(axis.input);
  }
  const auto planes = [&](double plane_bytes, double count) {
    return Strides::blocks(plane_bytes, pixels / real(tile.m), count, kBlockBytes);
  };
  const auto walked = [](const Footprint& footprint, const Strides& strides) {
    std::vector<Extent> tensors = footprint.tensors;
    for (Extent& tensor : tensors) tensor.strides = strides;
    return tensors;
  };

  const Strides left =
      is_map
          ? planes(input_pixels * kBlockBytes, ratio(gemm.pixel_bytes, kBlockBytes))
          : Strides::blocks(real(gemm.depth_bytes), real(tile.chunks), real(tile.m), kBlockBytes);
  const double result_row = side.out.bytes.real() / real(gemm.groups * gemm.m);
  const Strides result =
      is_map ? planes(pixels * kBlockBytes, ratio(tile.n, kBlock))
             : Strides::blocks(result_row, ratio(gemm.n, tile.n), real(tile.m), kBlockBytes);
  for (Traffic& operand : kernel.into_l1)
    operand.tensors = operand.is_weights ? weights.tensors : walked(maps, left);
  kernel.into_ub.tensors = walked(side.in, result);
  kernel.out.tensors = walked(side.out, result);
}

/// The cache key of a tiling search: all that it depends on, except the chip.
CacheKey question_of(const Gemm& gemm, const Footprint& left, const Footprint& right,
                     const VectorSide& side, Bytes spare_l2) {
  KeyWriter key;
  key.add(gemm.groups, gemm.m, gemm.n, gemm.depth_bytes, gemm.pixel_bytes, gemm.transposed,
          gemm.packing.value_or(0), gemm.width, side.passes, side.instructions,
          side.serial_instructions,
          std::min(spare_l2, std::max(left.in_ddr, right.in_ddr)).count());
  for (const Footprint* footprint : {&left, &right, &side.in, &side.out})
    key.add(footprint->bytes.count(), footprint->in_ddr.count());
  for (const WindowAxis& axis : gemm.window.axes)
    key.add(axis.input, axis.output, axis.stride, axis.extent());
  return key.key();
}

}  // namespace

std::string tiling_of(const Kernel& kernel) {
  return fmt::format(
      "{}{} x {}{}", kernel.turns > 1 ? counted(kernel.turns, "step") + " of " : "",
      counted(kernel.cores, "core"), counted(kernel.tiles, "tile"),
      kernel.multiplies() ? fmt::format(" of {}x{}", kernel.product.m, kernel.product.n) : "");
}

Alternative alternative_of(const Kernel& kernel, const Parameters& chip) {
  return {fmt::format("{} in {}, moving {}", tiling_of(kernel),
                      counted(kernel.product.chunks, "chunk"), to_text(kernel.core_bytes())),
          estimate(kernel, chip)};
}

Kernel tile_vector_kernel(const VectorSide& side, const Parameters& chip) {
  // Less than this is not worth another core.
  constexpr int64_t least_bytes = 2 * kKiB;
  const int64_t bytes = (side.in.bytes + side.out.bytes).count();
  Kernel kernel;
  kernel.cores = std::clamp<int64_t>(bytes / least_bytes, 1, std::min(chip.cores, side.most_cores));
  const int64_t share = ceil_div(bytes, kernel.cores);
  // Smaller tiles overlap the pipes better, and each costs its instructions and round trips.
  std::pair<double, int64_t> best{HUGE_VAL, 1};
  for (const int64_t size :
       tile_sizes(ceil_div(share, kKiB), chip.ub.count() / chip.slots() / kKiB)) {
    kernel.tiles = ceil_div(share, size * kKiB);
    add_vector_side(kernel, side);
    best = std::min(best, {estimate(kernel, chip), kernel.tiles});
  }
  kernel.tiles = best.second;
  add_vector_side(kernel, side);
  kernel.into_ub.tensors = side.in.tensors;
  kernel.out.tensors = side.out.tensors;
  return kernel;
}

std::optional<Kernel> CubeTiler::tile(const Gemm& gemm, const Footprint& left,
                                      const Footprint& right, const VectorSide& side,
                                      Bytes spare_l2) {
  const auto [known, is_new] = known_.try_emplace(question_of(gemm, left, right, side, spare_l2));
  if (is_new) known->second = TilingSearch(gemm, left, right, side, spare_l2, chip_).run();
  std::optional<Kernel> kernel = known->second;
  if (kernel) add_tensors(*kernel, gemm, left, right, side);
  return kernel;
}

}  // namespace npusim::cube
