#pragma once

#include "machines/gpnpu/parameters.hpp"

namespace npusim::gpnpu {

/// Counts of the instructions in a block. Each is issued once, to the whole array.
struct Instructions {
  double mac = 0;
  double drain = 0;
  double simple = 0;
  double requantize = 0;
  double nonlinear = 0;
  double divide = 0;
  double gather = 0;
  double hop = 0;

  void add(const Instructions& other, double times = 1) {
    mac += times * other.mac;
    drain += times * other.drain;
    simple += times * other.simple;
    requantize += times * other.requantize;
    nonlinear += times * other.nonlinear;
    divide += times * other.divide;
    gather += times * other.gather;
    hop += times * other.hop;
  }
};

/// A block's cycles in the pipeline, by the report's categories.
struct IssueCycles {
  double mac = 0;
  double compute = 0;
  double data_array = 0;

  double total() const { return mac + compute + data_array; }
};

inline IssueCycles issue_cycles(const Instructions& block, Precision precision,
                                const Parameters& chip) {
  double per_mac = 1;
  if (precision == Precision::int16) per_mac = chip.int16_cycles;
  if (precision == Precision::fp16) per_mac = chip.fp16_cycles;
  return {block.mac * per_mac + block.drain * chip.drain_cycles,
          chip.loop_cycles + block.simple + block.requantize * chip.requantize_cycles +
              block.nonlinear * chip.nonlinear_cycles + block.divide * chip.divide_cycles,
          block.gather * chip.gather_cycles + block.hop * chip.hop_cycles};
}

/// Rows of elements that cross the array's edge, one element to each column.
struct EdgeTraffic {
  double rows = 0;
  int64_t element_bytes = 1;
  double addresses = 0;  ///< That are known only at run time.
};

inline double edge_cycles(const EdgeTraffic& traffic, const Parameters& chip) {
  return traffic.rows * real(std::max(traffic.element_bytes, chip.port_word)) / chip.port_width +
         traffic.addresses * chip.index_cycles;
}

}  // namespace npusim::gpnpu
