#pragma once

#include "core/log.hpp"
#include "results/table.hpp"

namespace npusim {

/// What --explain says of one operator.
struct Explanation {
  std::vector<Figure> facts;
  /// The mapping that the compiler chose, and then its runners-up.
  std::vector<Alternative> mappings;

  /// `key` is the fact's name in JSON, and `title` in text.
  void add(const std::string& key, const std::string& title, std::string text) {
    facts.push_back({{"explain." + key, title}, std::move(text)});
  }
  Table mapping_table() const {
    Table table{"explain.mappings",
                {{"estimate", "Estimated cycles", Style::count},
                 {"mapping", "Mappings, the chosen one first"}}};
    for (const Alternative& mapping : mappings)
      table.add_row({{"mapping", mapping.name}, {"estimate", mapping.estimate}});
    return table;
  }
};

}  // namespace npusim
