#include "machines/gpnpu/compiler/dump.hpp"

#include <fmt/format.h>

#include "io/encoding.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/ir/mapping_values.hpp"
#include "machines/gpnpu/program/print.hpp"

namespace npusim::gpnpu {
namespace {

using DumpJson = nlohmann::ordered_json;
using NameOf = std::function<std::string(NodeId)>;

std::string one_line(const DumpJson& value) {
  return value.dump(-1, ' ', true, DumpJson::error_handler_t::replace);
}

DumpJson mapping_json(const Plan& plan, const FusedGroup& fused, const Mapping& mapping) {
  const MappingValues defining = defining_values(
      mapping, fused.split, plan.kernels->kernels[fused.group.first], plan.conditions.chip);
  DumpJson json = DumpJson::object();
  for (size_t key = 0; key < defining.values.size(); ++key) {
    const std::optional<int64_t>& value = defining.values[key];
    const DeclaredMappingKey& declared = kMappingKeys[key];
    if (value)
      json[std::string(declared.name)] = declared.words.empty()
                                             ? DumpJson(*value)
                                             : DumpJson(split(declared.words, ' ').at(*value));
  }
  return json;
}

/// A region's `operators`, its `kernels` if the operators leave its bounds open, and its `mapping`.
DumpJson entry_json(const Plan& plan, const FusedGroup& fused, const KernelFinder& finder,
                    const NameOf& name_of) {
  const std::vector<Kernel>& kernels = plan.kernels->kernels;
  const Group& group = fused.group;
  std::vector<NodeId> nodes;
  for (int64_t index = group.first; index <= group.last; ++index)
    append(nodes, kernels[index].nodes);
  std::sort(nodes.begin(), nodes.end());
  DumpJson entry{{"operators", mapped(nodes, name_of)}};
  const KernelRange implied = nodes.empty() ? KernelRange{kNoKernel} : finder.range_of(nodes);
  if (implied.first != group.first || implied.last != group.last) {
    int64_t from = group.first;
    while (from > 0 && kernels[from].nodes.empty()) --from;
    entry["kernels"] = {{"from", name_of(kernels[from].nodes.at(0))},
                        {"skip", group.first - from},
                        {"count", group.last - group.first + 1}};
  }
  entry["mapping"] = mapping_json(plan, fused, fused.mapping);
  return entry;
}

/// A line for each member, and for each item of a list of records.
std::string record_text(const DumpJson& record) {
  std::vector<std::string> lines;
  for (const auto& [key, value] : record.items()) {
    const bool is_long = value.is_array() && !value.empty() && value[0].is_object();
    lines.push_back(fmt::format(
        "      \"{}\": {}", key,
        is_long ? "[\n        " + join(mapped(value, one_line), ",\n        ") + "\n      ]"
                : one_line(value)));
  }
  return "    {\n" + join(lines, ",\n") + "\n    }";
}

bool needs_no_quotes(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '/' || c == '.';
  };
  return !text.empty() && lower(text) != "null" && all_of(text, is_plain);
}

std::string flow_yaml(const DumpJson& value) {
  if (value.is_array()) return "[" + join(mapped(value, flow_yaml), ", ") + "]";
  if (value.is_string() && needs_no_quotes(value.get<std::string>()))
    return value.get<std::string>();
  if (!value.is_object()) return value.dump(-1, ' ', false, DumpJson::error_handler_t::replace);
  std::vector<std::string> members;
  for (const auto& [key, member] : value.items()) members.push_back(key + ": " + flow_yaml(member));
  return "{" + join(members, ", ") + "}";
}

}  // namespace

void ProgramDump::add(const Compiled& compiled, const Job& job, const Graph& source) {
  const Plan& plan = compiled.plan;
  const NameOf name_of = [&](NodeId node) {
    return as_utf8(source.node(job.source_nodes[node]).name);
  };
  const PlanOrigin& origin = plan.origin;
  plans_.push_back(record_text({{"of", name_of(0)},
                                {"frames", plan.conditions.frames},
                                {"cores", origin.cores},
                                {"weight_room", origin.weight_room.count()},
                                {"packs", plan.conditions.packs},
                                {"ddr_hides", plan.conditions.ddr_hides},
                                {"sliced", origin.sliced},
                                {"refetches", plan.kernels->refetches_shared_weights},
                                {"separate", mapped(origin.separate, name_of)}}));
  const KernelFinder finder(*plan.kernels, job.workload.graph);
  const bool is_placed_alike = is_placed_as_mapped(plan);
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    DumpJson entry = entry_json(plan, plan.groups[i], finder, name_of);
    const DumpJson placed_as = mapping_json(plan, plan.groups[i], plan.placed_as[i]);
    if (!is_placed_alike && placed_as != entry["mapping"]) entry["placed_as"] = placed_as;
    entry.update(region_json(compiled.program, i));
    regions_.push_back(record_text(entry));
  }
}

std::string ProgramDump::text() const {
  return fmt::format(
      "{{\n  \"version\": {},\n  \"plans\": [\n{}\n  ],\n  \"regions\": [\n{}\n  ]\n}}\n",
      kMappingVersion, join(plans_, ",\n"), join(regions_, ",\n"));
}

std::string mapping_yaml(const Plan& plan, const FusedGroup& fused, const Mapping& mapping) {
  return flow_yaml(mapping_json(plan, fused, mapping));
}

std::string region_yaml(const Plan& plan, const FusedGroup& fused, const Graph& graph) {
  return flow_yaml(entry_json(plan, fused, KernelFinder(*plan.kernels, graph),
                              [&](NodeId node) { return as_utf8(graph.node(node).name); }));
}

}  // namespace npusim::gpnpu
