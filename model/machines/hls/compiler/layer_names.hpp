// Matches the sections under an hls4ml config's LayerName to the layers that they apply to.
#pragma once

#include <map>

#include "graph/graph.hpp"
#include "machines/hls/compiler/section.hpp"

namespace npusim::hls {

class LayerNames {
 public:
  /// `sections` must outlive this object.
  explicit LayerNames(const std::vector<Section>& sections);

  /// The sections that apply to this layer. A later one overrides an earlier one.
  std::vector<const Section*> sections_of(const std::string& layer) const;
  /// Warns of sections that match no operator, or that hls4ml might not apply as we do.
  std::vector<Diagnostic> warnings(const Graph& graph) const;

 private:
  const std::vector<Section>& sections_;
  std::map<std::string, const Section*> in_file_;
  /// The sections from hls.layers, keyed by the letters and digits of their names.
  std::multimap<std::string, const Section*> typed_;
};

}  // namespace npusim::hls
