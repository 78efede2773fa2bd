#include <numeric>

#include "machines/cube/compiler/tiling.hpp"
#include "machines/cube/timing.hpp"

namespace npusim::cube {
namespace {

/// What one tile moves.
struct TileLoad {
  double bytes = 0;   ///< For each core.
  double in_ddr = 0;  ///< For all cores together.

  TileLoad() = default;
  explicit TileLoad(const Traffic& traffic)
      : bytes(traffic.per_core.real() / real(traffic.times)),
        in_ddr(traffic.ddr.real() / real(traffic.times)) {}
  friend TileLoad operator+(TileLoad a, const TileLoad& b) {
    a.bytes += b.bytes;
    a.in_ddr += b.in_ddr;
    return a;
  }
};

class KernelEstimate {
 public:
  KernelEstimate(const Kernel& kernel, const Parameters& chip)
      : kernel_(kernel),
        chip_(chip),
        fair_width_(chip.l2_shared_width / real(kernel.cores)),
        into_ub_(kernel.into_ub),
        out_(kernel.out),
        cube_(kernel.multiplies()
                  ? std::max(cube_cycles(kernel.product, chip), mte1_cycles(kernel.product, chip))
                  : 0),
        vector_(vector_cycles(kernel, chip)),
        store_(moving(out_, std::min(chip.l2_write_width, chip.ub_width), 1)) {}

  /// The first tile's way through the pipes, and then each tile at the pace of its slowest pipe.
  /// The buffers are too shallow to even out tiles that load much with those that load little.
  double cycles() const {
    if (!kernel_.multiplies()) return first_tile({}) + real(kernel_.tiles - 1) * pace({});
    const Traffic& outer = kernel_.into_l1[0];
    const Traffic& inner = kernel_.into_l1[1];
    const TileLoad both = TileLoad(outer) + TileLoad(inner);
    const int64_t with_both = std::min(ceil_div(inner.times, outer.period), outer.times);
    return first_tile(both) + real(with_both - 1) * pace(both) +
           real(outer.times - with_both) * pace(TileLoad(outer)) +
           real(inner.times - with_both) * pace(TileLoad(inner)) +
           real(kernel_.tiles - outer.times - inner.times + with_both) * pace({});
  }

 private:
  double in_ddr(double bytes) const { return bytes / chip_.ddr_rate() * chip_.clock.real(); }

  /// The cycles to move a load in `parts` transfers. Cores take turns at DDR, so one core's round
  /// trip overlaps with the others' data.
  double moving(const TileLoad& load, double width, int64_t parts) const {
    if (load.bytes == 0) return 0;
    const double trip =
        chip_.l2_latency + (load.in_ddr > 0 ? chip_.ddr_latency * chip_.clock.real() : 0);
    const double own = std::max(load.bytes / width, in_ddr(load.in_ddr / real(kernel_.cores)));
    return std::max({own + real(parts) * trip, load.bytes / fair_width_, in_ddr(load.in_ddr)});
  }
  double loading(const TileLoad& load) const {
    return moving(load, chip_.l2_read_width, kernel_.product.chunks);
  }

  double first_tile(const TileLoad& load) const {
    const Product& tile = kernel_.product;
    const double loaded = loading(load);
    const double staged = mte1_cycles(tile, chip_) / real(tile.chunks * tile.steps);
    const double multiplied =
        kernel_.multiplies()
            ? std::max(loaded, cube_) + std::min(loaded, cube_) / real(tile.chunks) + staged
            : 0;
    return std::max(multiplied, loaded + moving(into_ub_, chip_.l2_read_width, 1)) + vector_ +
           store_;
  }

  double pace(const TileLoad& load) const {
    const TileLoad all = load + into_ub_ + out_;
    const double parts[] = {cube_,
                            vector_,
                            store_,
                            loading(load) + moving(into_ub_, chip_.l2_read_width, 1),
                            all.bytes / fair_width_,
                            in_ddr(all.in_ddr)};
    // Pipes do not overlap perfectly. The small term breaks ties in favour of the tiling with less
    // work.
    const double sum = std::accumulate(std::begin(parts), std::end(parts), 0.0);
    return *std::max_element(std::begin(parts), std::end(parts)) + sum / 20;
  }

  const Kernel& kernel_;
  const Parameters& chip_;
  double fair_width_;
  TileLoad into_ub_;
  TileLoad out_;
  double cube_;
  double vector_;
  double store_;
};

}  // namespace

double estimate(const Kernel& kernel, const Parameters& chip) {
  return KernelEstimate(kernel, chip).cycles();
}

}  // namespace npusim::cube
