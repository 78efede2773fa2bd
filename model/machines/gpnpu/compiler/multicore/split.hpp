// How the cores of a team share out one region.
#pragma once

#include <string>

#include "machines/gpnpu/compiler/ir/mapping.hpp"

namespace npusim::gpnpu {

/// A part of some axis, in shares of it.
struct Interval {
  double begin = 0;
  double end = 1;

  double length() const { return end - begin; }
  double overlap(Interval other) const {
    return std::max(std::min(end, other.end) - std::max(begin, other.begin), 0.0);
  }
};

/// The first `ways` cores each take a part of one axis, the larger ones first.
struct Split {
  using Axis = CoreShare::Axis;

  Axis axis = Axis::none;
  int64_t ways = 1;
  int64_t extent = 1;

  int64_t size_of(int64_t rank) const { return extent / ways + (rank < extent % ways ? 1 : 0); }
  CoreShare share_of(int64_t rank) const {
    const int64_t begin = rank * (extent / ways) + std::min(rank, extent % ways);
    return {axis, extent, begin, begin + size_of(rank)};
  }
  Interval interval_of(int64_t rank) const {
    const CoreShare share = share_of(rank);
    return {ratio(share.begin, extent), ratio(share.end, extent)};
  }
  bool shares_weights() const { return axis != Axis::none && axis != Axis::channels; }
};

inline bool are_alike(const Split& a, const Split& b) {
  return a.axis == b.axis && a.ways == b.ways;
}

/// The largest power of two that is strictly below `number`, which must be above 1.
inline int64_t power_of_two_below(int64_t number) {
  int64_t power = 1;
  while (2 * power < number) power *= 2;
  return power;
}

/// The ways to split a group over at most `cores`, one for each axis that allows it.
std::vector<Split> splits_of(const Conditions& conditions, const Group& group, int64_t cores);

/// "rows on 4 cores", "one core".
std::string describe(const Split& split, const Kernel& lead);

/// What the cores need of the tensor behind one of a group's loads.
struct Need {
  PieceId piece = 0;
  double bytes = 0;  ///< Bytes of the piece that the whole group reads, each counted once.
  /// Into how many equal parts the tensor can be cut along the split's axis. With 1, every core
  /// needs all of it. With 0, it is cut exactly as the split is.
  int64_t parts = 1;
  double halo = 0;  ///< Both sides together, as a share of the axis.
  /// The split's axis means the same to the kernel that wrote the tensor. Otherwise what a core
  /// needs is taken to be spread evenly over the cores that hold the tensor.
  bool is_aligned = false;

  Interval of(const Split& split, int64_t rank) const;
};

/// The kernel whose split decides which cores hold a piece: its producer, or for an input its first
/// reader.
inline int64_t holder_of(const Piece& piece) {
  return piece.producer != kNoKernel ? piece.producer : piece.first_reader;
}

/// One core's part of a group, as a smaller group that is mapped like any other.
struct Share {
  const Conditions& conditions;
  const Group& group;
};

/// Cuts shares out of a working copy of the graph. A share is valid only until the next `cut`.
class ShareCutter {
 public:
  /// `whole` must not change while this lives.
  explicit ShareCutter(const Conditions& whole) : whole_(whole) {}

  Share cut(const Group& group, const Split& split, int64_t rank = 0);
  /// For each of a share's loads.
  std::vector<Need> needs_of(const Share& share, const Split& split) const;

 private:
  void cut_kernel(int64_t index, const Split& split, int64_t rank);
  void cut_loads(const Split& split, int64_t rank);
  Need need_of(const Group::Load& load, const KernelGraph& graph, const Split& split) const;

  const Conditions& whole_;
  KernelGraph graph_;
  std::optional<Conditions> conditions_;
  Group group_;
};

}  // namespace npusim::gpnpu
