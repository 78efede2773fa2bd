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
  double crossing = 0;  ///< Words that cross half of their tile; a region turns them into hops.

  void add(const Instructions& other, double times = 1) {
    mac += times * other.mac;
    drain += times * other.drain;
    simple += times * other.simple;
    requantize += times * other.requantize;
    nonlinear += times * other.nonlinear;
    divide += times * other.divide;
    gather += times * other.gather;
    hop += times * other.hop;
    crossing += times * other.crossing;
  }
};

/// A block's cycles in the pipeline, by the report's categories.
struct IssueCycles {
  double mac = 0;
  double compute = 0;
  double data_array = 0;

  double total() const { return mac + compute + data_array; }
};

inline double cycles_per_mac(Precision precision, const Parameters& chip) {
  if (precision == Precision::int16) return chip.int16_cycles;
  return is_float(precision) ? chip.fp16_cycles : 1;
}

inline IssueCycles issue_cycles(const Instructions& block, Precision precision,
                                const Parameters& chip) {
  return {block.mac * cycles_per_mac(precision, chip) + block.drain * chip.drain_cycles,
          block.simple + block.requantize * chip.requantize_cycles +
              block.nonlinear * chip.nonlinear_cycles + block.divide * chip.divide_cycles,
          block.gather * chip.gather_cycles + block.hop * chip.hop_cycles};
}

/// Rows of elements that cross the array's edge, one element to each column.
struct EdgeTraffic {
  double rows = 0;
  int64_t element_bytes = 1;
  double addresses = 0;  ///< Addresses that the DMA computes, for a gather or for packed blocks.
};

inline double edge_cycles(const EdgeTraffic& traffic, const Parameters& chip) {
  return traffic.rows * real(std::max(traffic.element_bytes, chip.port_word)) / chip.port_width +
         traffic.addresses * chip.index_cycles;
}

}  // namespace npusim::gpnpu
