#include "workloads/operator_names.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"

namespace npusim {

OperatorNames::OperatorNames(const Graph& graph) : graph_(graph) {
  for (const Node& node : graph.nodes()) nodes_.try_emplace(node.name, graph.id_of(node));
  // A text file can hold a name only as UTF-8.
  for (const Node& node : graph.nodes()) nodes_.try_emplace(as_utf8(node.name), graph.id_of(node));
}

NodeId OperatorNames::node_named(const std::string& name) const {
  if (const auto found = nodes_.find(name); found != nodes_.end()) return found->second;
  const std::vector<std::string> names =
      mapped(graph_.nodes(), [](const Node& node) { return node.name; });
  const auto holder = std::find_if(names.begin(), names.end(), [&](const std::string& whole) {
    return !name.empty() && has_part(whole, name);
  });
  const std::string hint = holder != names.end() ? fmt::format("; did you mean {}?", quote(*holder))
                                                 : did_you_mean(name, names);
  fail("no operator is named {}{}", quote(name),
       hint.empty() ? "; 'gpnpu-sim info WORKLOAD --layers' lists them" : hint);
}

}  // namespace npusim
