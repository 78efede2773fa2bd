#pragma once

#include "formats/model_config/families.hpp"
#include "formats/model_config/keys.hpp"
#include "workloads/generative/parts.hpp"

namespace npusim::model_config {

/// A decoder's keys, with the defaults of its family.
class FamilyKeys : public Keys {
 public:
  /// A foreign file is of another type, and only --family makes it one of the family.
  FamilyKeys(Keys stated, const DecoderFamily& family, bool is_foreign, bool is_nested);

  /// The family's own word for a usual key, unless the file has only the usual one.
  std::string spelled(const std::string& usual) const;
  /// Whether the family's code reads an optional key.
  bool obeys(const std::string& key) const { return obeyed_.contains(spelled(key)); }
  /// Another type's code is taken to obey the common keys that its file has.
  bool obeys_common(const std::string& key) const { return is_foreign || obeys(key); }
  bool foreign_flag(const std::string& key) const { return is_foreign && flag(key); }

  const DecoderFamily& family;
  const bool is_foreign;

 private:
  Keys stated_;
  Json obeyed_;
};

/// Pairs of words, from a text such as "a=b c=d".
std::vector<std::pair<std::string_view, std::string_view>> pairs_in(std::string_view text);

/// The operator for the activation that a key names.
std::string activation_in(const Keys& keys, const std::string& key, const std::string& fallback);

/// The decoder's stack, with an entry for each single layer.
generative::Stack read_stack(const FamilyKeys& keys);

}  // namespace npusim::model_config
