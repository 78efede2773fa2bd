#include "formats/model_config/family_keys.hpp"

namespace npusim::model_config {

FamilyKeys::FamilyKeys(Keys stated, const DecoderFamily& family, bool is_foreign, bool is_nested)
    : Keys(stated),
      family(family),
      is_foreign(is_foreign),
      stated_(std::move(stated)),
      obeyed_(Json::parse(family.defaults)) {
  obeyed_.update(Json::parse(family.own_defaults));
  add_defaults(family.defaults);
  if (!is_foreign) add_defaults(family.own_defaults);
  if (is_nested) add_defaults(family.sizes);
}

std::string FamilyKeys::spelled(const std::string& usual) const {
  for (const auto& [key, own] : pairs_in(family.spellings)) {
    if (key != usual) continue;
    const std::string word(own);
    // A usual key that is the family's word for something else does not count.
    const bool stands_in =
        stated_.has(usual) && !stated_.has(word) && !has_part(family.spellings, "=" + usual);
    return stands_in || (has(usual) && !json().contains(word)) ? usual : word;
  }
  return usual;
}

std::vector<std::pair<std::string_view, std::string_view>> pairs_in(std::string_view text) {
  if (text.empty()) return {};
  return mapped(split(text, ' '), [](std::string_view pair) {
    const size_t equals = pair.find('=');
    return std::pair(pair.substr(0, equals), pair.substr(equals + 1));
  });
}

std::string activation_in(const Keys& keys, const std::string& key, const std::string& fallback) {
  const std::string name = keys.word(key, fallback);
  if (has_part(name, "gelu")) return "Gelu";
  keys.require(name == "relu" || name == "silu" || name == "swish", key, "silu, relu or a gelu");
  return name == "relu" ? "Relu" : "Swish";
}

}  // namespace npusim::model_config
