#pragma once

#include "core/arithmetic.hpp"
#include "core/limits.hpp"

namespace npusim {

/// The scores that a mask leaves. Token t sees key k if `lowest` <= k - t <= `highest` and
/// `first` <= k <= `last`.
struct KeyBand {
  static constexpr int64_t kOpen = limits::kTensorElements;

  int64_t lowest = -kOpen;
  int64_t highest = kOpen;
  int64_t first = 0;
  int64_t last = kOpen;

  /// The scores that both leave.
  KeyBand operator&(const KeyBand& other) const;
  /// The same scores of a `tokens` by `keys` matrix, with each bound as tight as it can be. A band
  /// that leaves none becomes the whole matrix, as a softmax then weighs all keys alike.
  KeyBand within(int64_t tokens, int64_t keys) const;
  int64_t keys_of(int64_t token) const;
};

/// Which keys the tokens of an attention see.
struct Visibility {
  int64_t tokens = 1;
  int64_t keys = 1;        ///< Those that any token sees.
  bool is_causal = false;  ///< Whether the keys that a token sees move on with it.
  int64_t window = 0;      ///< With a causal mask: the most keys that a token sees, or 0 for all.
  /// How far a token sees past its own key. The last token's own key is the last key.
  int64_t ahead = 0;
  int64_t unseen = 0;  ///< Further keys, which no token sees.

  /// The mean number of keys that a group of `together` neighbouring tokens must read: all that any
  /// token of the group sees.
  double mean_keys(double together) const;
  /// The share of all scores that are hidden.
  double hidden_share() const { return 1 - mean_keys(1) / real(keys + unseen); }
};

Visibility visibility_of(const KeyBand& band, int64_t tokens, int64_t keys);

}  // namespace npusim
