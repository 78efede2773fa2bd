#pragma once

#include "graph/types.hpp"

namespace npusim {

/// N:M sparsity: of every `group` neighbouring weights of an output, at most `kept` are not zero.
struct Sparsity {
  int64_t kept = 1;
  int64_t group = 1;

  bool is_dense() const { return kept == group; }
  double density() const { return ratio(kept, group); }
  /// The bits that say which of a group's weights are kept: an index for each, or a mask if that is
  /// shorter.
  int64_t index_bits() const;
  friend bool operator==(Sparsity a, Sparsity b) { return a.kept == b.kept && a.group == b.group; }
};

/// How many of an output's `weights` are stored.
inline int64_t kept_of(int64_t weights, Sparsity sparsity) {
  return weights / sparsity.group * sparsity.kept +
         std::min(weights % sparsity.group, sparsity.kept);
}

/// The share of a product's MACs that is left for lanes which can take any `lanes.kept` or more of
/// `lanes.group` weights. Their pace is set by the fullest group that the weights can have.
double share_of_macs_left(Sparsity weights, Sparsity lanes);

/// Reads "2:4".
Sparsity parse_sparsity(std::string_view text);
std::string to_text(Sparsity sparsity);
/// Reads a compression's ratio, such as "0.8".
double parse_compression(std::string_view text);

constexpr int64_t kUsualScaleBits = 16;

/// What decides the size of a node's stored weights, beside their width and their groups.
struct WeightCoding {
  int64_t scale_bits = kUsualScaleBits;
  Sparsity sparsity = {};
  double compression = 1;  ///< The share of their bytes that a lossless coder leaves in DDR.

  friend bool operator==(const WeightCoding& a, const WeightCoding& b) {
    return a.scale_bits == b.scale_bits && a.sparsity == b.sparsity &&
           a.compression == b.compression;
  }
};

/// As a trace has it, with a space before each part: " sparsity=2:4". Empty for the usual coding.
std::string to_attributes(const WeightCoding& coding);

/// How the weights of one product are stored, and the precision in which it runs.
struct WeightFormat {
  Precision precision = Precision::fp16;
  int64_t bits = 16;
  int64_t group_size = 0;  ///< The weights that share a scale, or 0 for an output channel's.
  int64_t scale_bits = kUsualScaleBits;

  friend bool operator==(const WeightFormat& a, const WeightFormat& b) {
    return a.precision == b.precision && a.bits == b.bits && a.group_size == b.group_size &&
           a.scale_bits == b.scale_bits;
  }
};

/// "4-bit weights in groups of 128".
std::string to_text(const WeightFormat& format);

}  // namespace npusim
