#pragma once

#include "machines/dataflow/network.hpp"
#include "machines/dataflow/parameters.hpp"

namespace npusim::dataflow {

struct Resources {
  int64_t controllers = 0;
  int64_t subclusters = 0;
  int64_t memory = 0;  ///< In memory units.

  friend Resources operator+(const Resources& a, const Resources& b) {
    return {a.controllers + b.controllers, a.subclusters + b.subclusters, a.memory + b.memory};
  }
  friend Resources operator-(const Resources& a, const Resources& b) {
    return {a.controllers - b.controllers, a.subclusters - b.subclusters, a.memory - b.memory};
  }
  Resources& operator+=(const Resources& other) { return *this = *this + other; }
  Resources operator*(int64_t n) const { return {controllers * n, subclusters * n, memory * n}; }
  bool within(const Resources& limit) const {
    return controllers <= limit.controllers && subclusters <= limit.subclusters &&
           memory <= limit.memory;
  }
};

inline Resources cluster_of(const Parameters& chip) {
  return {chip.controllers, chip.subclusters, chip.memory_units};
}

inline Resources resources_of(const Parameters& chip) { return cluster_of(chip) * chip.clusters; }

/// A layer cut into equal pieces, which work on each row in step.
struct Split {
  int64_t by_features = 1;
  int64_t by_width = 1;
  int64_t by_input_features = 1;
  RowWork piece;
  Resources each;  ///< Of one piece.
  /// Controllers besides those of the pieces: the splitter, the joiners and a layer's further
  /// steps.
  int64_t helpers = 0;

  int64_t pieces() const { return by_features * by_width * by_input_features; }
  static constexpr Resources kHelper{1, 1, 1};
  Resources total() const { return each * pieces() + kHelper * helpers; }
};

/// A stream's way to or from host memory.
struct Transfer {
  int64_t stream = 0;
  int64_t rows_in_flight = 1;
};

/// A read whose rows wait in the host's memory, and so cross the link both ways.
struct Portal {
  int64_t layer = 0;
  size_t read = 0;
  Transfer transfer;
  int64_t host_rows = 0;
};

/// Layers that are resident at once.
struct Context {
  int64_t first = 0;
  int64_t end = 0;
  std::vector<Split> splits;                     ///< For each layer.
  std::vector<std::vector<int64_t>> capacities;  ///< For each read of each layer, in rows.
  std::vector<Transfer> loads;
  std::vector<Transfer> stores;
  std::vector<Portal> portals;
  std::vector<int64_t> merged;      ///< Layers that share their partner's controller.
  std::vector<Resources> clusters;  ///< What is in use in each cluster.
  Resources used;
  Bytes weights;      ///< Including the copies that a split by width needs.
  double period = 0;  ///< Estimated cycles between frames.
  double depth = 0;   ///< Frames in flight when every layer takes a whole period.
};

struct Program {
  std::vector<Context> contexts;
  /// The least that the whole network needs in one context, however slowly it runs.
  Resources least;
  Resources room;  ///< The limit on `least` for the network to stay in one context.
};

}  // namespace npusim::dataflow
