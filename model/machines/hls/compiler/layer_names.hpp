// Which sections under LayerName mean which layers.
#pragma once

#include <map>

#include "graph/graph.hpp"
#include "machines/hls/compiler/section.hpp"

namespace npusim::hls {

class LayerNames {
 public:
  /// `sections` must outlive it.
  explicit LayerNames(const std::vector<Section>& sections);

  /// Those that mean this layer, with the one that counts most at the end.
  std::vector<const Section*> sections_of(const std::string& layer) const;
  /// Of sections that mean no operator, or that hls4ml might not apply as we do.
  std::vector<Diagnostic> warnings(const Graph& graph) const;

 private:
  const std::vector<Section>& sections_;
  std::map<std::string, const Section*> in_file_;
  /// Those of hls.layers, by their letters and digits.
  std::multimap<std::string, const Section*> typed_;
};

}  // namespace npusim::hls
