// The steps that all fused forms of attention share.
#pragma once

#include <optional>
#include <string_view>

#include "formats/builder/builder.hpp"

namespace npusim {

/// Query, key and value are [batch, heads, tokens, size]. Several query heads may share a key head.
struct AttentionOperands {
  TensorId query = kAbsent;
  TensorId key = kAbsent;
  TensorId value = kAbsent;
  /// Each broadcasts to the scores. A boolean mask is costed like an additive one.
  Tensors masks = {};
  bool is_causal = false;
  /// The latest keys that a query sees, its own included, or 0 for all.
  int64_t window = 0;
  /// The keys before the first query's own. If unset, the last query's own key is the last.
  std::optional<int64_t> past = std::nullopt;
  /// Set where the file says that no mask is causal.
  bool is_bidirectional = false;
  /// Set where the scores are an output. Otherwise the keys that no query sees are left out.
  bool keeps_all_keys = false;
};

/// Each is [batch, query heads, queries, ...].
struct Attended {
  TensorId result = kAbsent;
  TensorId scores = kAbsent;
  TensorId weights = kAbsent;  ///< The scores after their softmax.
};

/// The parts of an operator that works on heads.
class HeadParts : public Parts {
 public:
  using Parts::Parts;

  Shape shape(TensorId id) const { return builder_.type(id).shape; }
  bool is_constant(TensorId id) const { return builder_.graph().tensor(id).is_constant(); }
  /// The shape of a tensor that must have `rank` dimensions. `role` names it in the refusal.
  Shape shape(TensorId id, int64_t rank, std::string_view role) const;
  /// Reads an attribute that counts heads. Refuses a count below 1.
  int64_t heads(std::string_view attribute) const;

  /// [batch, tokens, heads × size] as [batch, tokens, heads, size].
  TensorId split_heads(TensorId data, int64_t heads);
  /// [batch, tokens, heads × size] as [batch, heads, tokens, size].
  TensorId by_head(TensorId data, int64_t heads);
  /// The reverse of `by_head`.
  TensorId by_token(TensorId data);

  /// Turns the first 2 × `pairs` elements of each head. The tables broadcast over the heads.
  TensorId rotate(TensorId data, TensorId cos, TensorId sin, int64_t pairs);
  /// The mask that leaves each sample its first `lengths` keys.
  TensorId mask_of_lengths(TensorId lengths, int64_t keys);
  /// The largest of `lengths`, if they are known.
  std::optional<int64_t> longest(TensorId lengths) const;
  /// Emits the nodes that `match_attention` looks for. Reads the attributes `scale` and `softcap`.
  Attended attend(AttentionOperands operands);

 private:
  void check_fit(const AttentionOperands& operands) const;
  int64_t keep_seen_keys(AttentionOperands& operands, KeyBand band);
};

}  // namespace npusim
