// How long the chip's units take. Both the hardware and the compiler's estimates use these
// functions.
#pragma once

#include "machines/dataflow/program.hpp"

namespace npusim::dataflow {

/// Cycles of a row on one subcluster.
inline double compute_cycles(const RowWork& work, const Parameters& chip) {
  const double wide_rate = work.taps == 1 ? chip.wide_pointwise_rate : chip.wide_window_rate;
  const double slowdown = work.wide ? chip.dense_rate / wide_rate : 1;
  const double columns = real(round_up(work.width, kTile));
  switch (work.kind) {
    case RowWork::Kind::dense:
      return columns * real(work.groups) * real(round_up(work.features, kTile)) *
             (real(work.depth) * real(work.taps) * slowdown /
                  (work.strided ? chip.strided_rate : chip.dense_rate) +
              chip.tile_start / real(kTile * kTile));
    case RowWork::Kind::depthwise:
      return columns * real(work.features) * (real(work.taps) + chip.depthwise_start) *
             (work.wide ? chip.dense_rate / chip.wide_pointwise_rate : 1) / chip.depthwise_rate;
    case RowWork::Kind::softmax:
      return real(work.width) * real(work.features) * real(chip.softmax_passes) / chip.softmax_rate;
    case RowWork::Kind::move:
      break;
  }
  return 0;
}

inline double port_cycles(const RowWork& work, const Parameters& chip) {
  return work.port_bytes / (chip.port_width * chip.port_efficiency);
}

inline double row_cycles(const Split& split, const Parameters& chip) {
  return std::max({compute_cycles(split.piece, chip) / real(split.each.subclusters),
                   port_cycles(split.piece, chip), 1.0});
}

/// The controllers that join so many streams into one.
inline int64_t joiners_for(int64_t streams, const Parameters& chip) {
  return ceil_div(streams - 1, chip.join_inputs - 1);
}

inline double link_cycles(Bytes read, Bytes written, const Parameters& chip) {
  return std::max(chip.reading_seconds(read, written), written.real() / chip.data_rate()) *
         chip.clock.real();
}

inline double read_cycles(Bytes bytes, const Parameters& chip) {
  return link_cycles(bytes, Bytes(), chip);
}

/// The sequencer's own part of a switch to a context with so many controllers.
inline double switch_seconds(int64_t controllers, const Parameters& chip) {
  return chip.switch_time + chip.controller_time * real(controllers);
}

/// What crosses the link when a context is loaded.
inline Bytes load_size(Bytes weights, int64_t controllers, const Parameters& chip) {
  return Bytes(ceil_to_int((weights + chip.configuration * controllers).real() * chip.compression));
}

}  // namespace npusim::dataflow
