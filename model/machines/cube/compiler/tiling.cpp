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

/// Sizes for cutting `blocks` into equal tiles, from the largest that is allowed down to one block.
std::vector<int64_t> tile_sizes(int64_t blocks, int64_t most) {
  std::vector<int64_t> sizes;
  for (int64_t size = std::min(blocks, most); size >= 1; size = size * 3 / 4)
    append_once(sizes, ceil_div(blocks, ceil_div(blocks, size)));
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
    add_tensors();
    return std::move(best_);
  }

 private:
  struct Grid {
    int64_t groups;
    int64_t m;
    int64_t n;
  };

  /// A map lies in 5HD, as planes of 32-byte pixels, and a matrix row by row. Weights were laid out
  /// in the order of their tiles.
  void add_tensors() {
    const Product& tile = best_.product;
    const bool is_map = !gemm_.window.axes.empty();
    double pixels = 1;
    double input_pixels = 1;
    for (const auto& axis : gemm_.window.axes) {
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
        is_map ? planes(input_pixels * kBlockBytes, ratio(gemm_.pixel_bytes, kBlockBytes))
               : Strides::blocks(real(gemm_.depth_bytes), real(tile.chunks), real(tile.m),
                                 kBlockBytes);
    const double result_row = side_.out.bytes.real() / real(gemm_.groups * gemm_.m);
    const Strides result =
        is_map ? planes(pixels * kBlockBytes, ratio(tile.n, kBlock))
               : Strides::blocks(result_row, ratio(gemm_.n, tile.n), real(tile.m), kBlockBytes);
    for (Traffic& operand : best_.into_l1)
      operand.tensors = operand.is_weights ? right_.tensors : walked(left_, left);
    best_.into_ub.tensors = walked(side_.in, result);
    best_.out.tensors = walked(side_.out, result);
  }

  int64_t slot_of(Bytes buffer) const { return buffer.count() / chip_.slots(); }

  /// `share` is one core's, in groups and blocks.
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

  /// The outer operand's tile stays in L1 across the inner loop if it fits, and then the whole of
  /// the inner operand may stay too.
  void consider(const Grid& cores, const Grid& tiles, int64_t m, int64_t n, bool weights_outside) {
    Operand maps{left_, gemm_.left_bytes(m), tiles.m};
    Operand weights{right_, real(gemm_.depth_bytes) * real(n), tiles.n};
    Operand& outer = weights_outside ? weights : maps;
    Operand& inner = weights_outside ? maps : weights;
    const double slots = real(chip_.slots());
    double room = chip_.l1.real();
    const double held = outer.tile_bytes * std::min(slots, real(outer.tiles * tiles.groups));
    outer.stays = inner.tiles > 1 && held <= room * 3 / 4;
    room -= outer.stays ? held : 0;
    const double all_inner = inner.tile_bytes * real(inner.tiles);
    inner.stays =
        outer.tiles > 1 && tiles.groups == 1 && all_inner <= room * (outer.stays ? 1 : 0.75);
    room -= inner.stays ? all_inner : 0;
    const double streamed =
        (outer.stays ? 0 : outer.tile_bytes) + (inner.stays ? 0 : inner.tile_bytes);

    const int64_t depth_blocks = gemm_.depth_bytes / kBlockBytes;
    const int64_t step_blocks =
        std::min(slot_of(chip_.l0a) / m, slot_of(chip_.l0b) / n) / kBlockBytes;
    const int64_t fewest_chunks = streamed > 0 ? ceil_to_int(streamed * slots / room) : 1;
    if (fewest_chunks > depth_blocks) return;
    // More chunks let the cube start sooner, and each costs a round trip.
    for (int64_t chunks = std::max<int64_t>(fewest_chunks, 1), tries = 0;
         chunks <= depth_blocks && tries < 4; chunks *= 2, ++tries) {
      Kernel& kernel = tried_;
      kernel.cores = cores.groups * cores.m * cores.n;
      kernel.tiles = checked_mul(tiles.groups, checked_mul(tiles.m, tiles.n));
      kernel.product = {m, n, gemm_.depth_bytes, chunks,
                        ceil_div(ceil_div(depth_blocks, chunks), step_blocks)};
      add_vector_side(kernel, side_);
      kernel.into_l1 = {traffic(outer, outer.stays ? inner.tiles : 1,
                                kernel.tiles / (outer.stays ? inner.tiles : 1), 1),
                        traffic(inner, 1, inner.stays ? inner.tiles : kernel.tiles,
                                inner.stays ? 1 : outer.tiles)};
      if (gemm_.packing) unpack(kernel, kernel.into_l1[weights_outside ? 0 : 1], *gemm_.packing);
      offer(kernel);
    }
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

  /// Cores read a shared operand at about the same time, so only one of them misses. A later sweep
  /// over it misses again, as far as the L2 has no room for it.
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

}  // namespace

double estimate(const Kernel& kernel, const Parameters& chip) {
  const double tiles = real(kernel.tiles);
  double loaded = kernel.into_ub.per_core.real();
  double ddr = (kernel.into_ub.ddr + kernel.out.ddr).real();
  double first_chunk = 0;
  int64_t loads = kernel.into_ub.per_core.zero() ? 0 : kernel.tiles;
  for (const Traffic& operand : kernel.into_l1) {
    loaded += operand.per_core.real();
    ddr += operand.ddr.real();
    first_chunk += operand.per_core.real() / real(operand.times * kernel.product.chunks);
    loads = std::max(loads, operand.times * kernel.product.chunks);
  }
  const double fair_width = chip.l2_shared_width / real(kernel.cores);
  const double read_width = std::min(chip.l2_read_width, fair_width);
  const double store =
      kernel.out.per_core.real() / std::min({chip.l2_write_width, chip.ub_width, fair_width}) +
      tiles * chip.l2_latency;
  const double vector = vector_cycles(kernel, chip) * tiles;
  const double parts[] = {
      cube_cycles(kernel.product, chip) * tiles,
      mte1_cycles(kernel.product, chip) * tiles,
      vector,
      store,
      std::max((loaded + kernel.out.per_core.real()) / fair_width, loaded / read_width) +
          real(loads) * chip.l2_latency,
      ddr / chip.ddr_rate() * chip.clock.real()};
  // Pipes overlap, but not perfectly, so of two tilings with one bottleneck the leaner wins.
  const double sum = std::accumulate(std::begin(parts), std::end(parts), 0.0);
  return *std::max_element(std::begin(parts), std::end(parts)) + sum / 20 +
         first_chunk / read_width + (vector + store) / tiles;
}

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
  kernel.tiles =
      std::max<int64_t>(ceil_div(ceil_div(bytes, kernel.cores), chip.ub.count() / chip.slots()), 1);
  add_vector_side(kernel, side);
  kernel.into_ub.tensors = side.in.tensors;
  kernel.out.tensors = side.out.tensors;
  return kernel;
}

std::optional<Kernel> tile_cube_kernel(const Gemm& gemm, const Footprint& left,
                                       const Footprint& right, const VectorSide& side,
                                       Bytes spare_l2, const Parameters& chip) {
  return TilingSearch(gemm, left, right, side, spare_l2, chip).run();
}

}  // namespace npusim::cube
