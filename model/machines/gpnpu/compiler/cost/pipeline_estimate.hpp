#pragma once

#include <array>

#include "machines/gpnpu/program/program.hpp"

namespace npusim::gpnpu {

/// Cycles that one unit takes at the chunks of a tile, by Cadence.
struct ByCadence {
  std::array<double, 3> cycles{};

  double& operator[](Cadence cadence) { return cycles[static_cast<size_t>(cadence)]; }
  double operator[](Cadence cadence) const { return cycles[static_cast<size_t>(cadence)]; }
  double at(int64_t chunk, int64_t chunks) const {
    return (*this)[Cadence::every_chunk] + (chunk == 0 ? (*this)[Cadence::first_chunk] : 0) +
           (chunk == chunks - 1 ? (*this)[Cadence::last_chunk] : 0);
  }
  double per_tile(int64_t chunks) const {
    return (*this)[Cadence::every_chunk] * real(chunks) + (*this)[Cadence::first_chunk] +
           (*this)[Cadence::last_chunk];
  }
};

/// Tiles that are all alike, on their way through the loader, the array and the storer.
struct TileRun {
  int64_t tiles = 0;  ///< Over all passes.
  int64_t chunks = 1;
  ByCadence load;
  ByCadence execute;
  ByCadence store;

  double executing() const { return real(tiles) * execute.per_tile(chunks); }
  double moving() const { return real(tiles) * (load.per_tile(chunks) + store.per_tile(chunks)); }
};

/// From the first load to the last store, where loads and stores share the array's edge. It plays
/// the first few tiles and chunks through, and takes the rest to be like them.
double pipeline_cycles(const TileRun& run, Buffering buffering, double port_latency);

}  // namespace npusim::gpnpu
