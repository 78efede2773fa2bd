// What the rules of coverage share. Each file beside this one holds the rules of one subject.
#pragma once

#include "core/errors.hpp"
#include "machines/gpnpu/program/verify/coverage.hpp"

namespace npusim::gpnpu::coverage {

/// One core's part of one region.
struct Site {
  const Workload& job;
  const Parameters& chip;
  const Program& program;
  size_t index = 0;
  int64_t rank = 0;

  const Region& region() const { return program.of_rank(rank).regions[index]; }
  const RegionLabel& label() const { return program.of_rank(rank).labels[index]; }
  /// The operators whose own work a stage does.
  const std::vector<NodeId>& owners(size_t stage) const { return label().stages[stage][0].nodes; }
  Site on_core(int64_t other) const { return {job, chip, program, index, other}; }

  template <typename... Args>
  void require(bool holds, std::string_view rule, fmt::format_string<Args...> breach,
               const Args&... args) const {
    if (!holds) refuse(rule, fmt::vformat(breach, fmt::make_format_args(args...)));
  }
  [[noreturn]] void refuse(std::string_view rule, const std::string& breach) const;
};

/// Positions around a tile that windows read, both sides together.
struct Reach {
  int64_t rows = 0;
  int64_t cols = 0;

  void widen(Reach other) { *this = {std::max(rows, other.rows), std::max(cols, other.cols)}; }
};

/// A part of a tensor that an operator of the graph reads.
struct Read {
  TensorId tensor = 0;
  double elements = 0;  ///< In one run of the graph.
  Reach reach = {};
  bool by_all_channels = false;  ///< Each output channel needs all of it.
};

/// What the graph asks of one region.
struct Demands {
  Reach computed;  ///< Around a tile, for later windows of the region.
  Reach loaded;
  Reach loaded_beside_lead;  ///< Likewise, but without the first operator's own window.
  std::vector<Read> loads;
  std::vector<Read> stores;
};

/// For each region. Every operator must lie in one.
std::vector<Demands> demands_of(const Graph& graph, const Program& program);

/// The tiles fill the region's positions once, and fit the array.
void check_tiles(const Site& site);
/// Tiles overlap by as much as the windows need.
void check_halos(const Site& site, const Demands& demands);
/// The loads and the stores move what the graph asks for, and the edge has rows for it.
void check_transfers(const Site& site, const Demands& demands);
void check_attention(const Site& site);
void check_recurrence(const Site& site);
void check_stationary(const Site& site);

/// The elements that a transfer moves in one run of its region, with room for its rounding.
inline double elements_moved(const Transfer& transfer) {
  return transfer.bytes.real() / real(transfer.edge.element_bytes) + 2;
}

}  // namespace npusim::gpnpu::coverage
