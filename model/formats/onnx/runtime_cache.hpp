// The caches of ONNX Runtime's fused attention.
#pragma once

#include <optional>

#include "formats/onnx/head_parts.hpp"

namespace npusim {

/// How a step's keys or values join those of earlier steps.
struct CacheUse {
  /// Where the new rows are written, if past and present are one buffer. If absent, they append.
  TensorId position = kAbsent;
  /// The tokens that count after this step, where that is known.
  std::optional<int64_t> total = {};
  /// Whether the cache keeps its length, and drops its oldest tokens when it is full.
  bool slides = false;
};

struct Cache {
  TensorId present = kAbsent;
  TensorId valid = kAbsent;  ///< The part of `present` that the queries see.
};

/// The node's input `past_input` with the step's `fresh` rows. Tokens lie along the last axis but
/// one.
Cache extended(Builder& builder, const SourceNode& node, size_t past_input, TensorId fresh,
               const CacheUse& use);

/// A mask or a bias may span all of a shared buffer.
TensorId over_valid_keys(HeadParts& add, TensorId mask, const Cache& keys);

}  // namespace npusim
