#include "technology/process_node.hpp"

#include "core/containers.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "technology/number_fields.hpp"

namespace npusim {
namespace {

ProcessNode node_in(const YamlNode& root, const ProcessNode* base) {
  using N = ProcessNode;
  static const std::vector<NumberField<N>> fields{
      {"logic_area", &N::logic_area, 0.01, 1000},
      {"sram_cell_um2", &N::sram_cell, 0.001, 10},
      {"energy", &N::energy, 0.01, 1000},
      {"speed", &N::speed, 0.01, 10},
      {"threshold_v", &N::threshold, 0, 2},
      {"floor_v", &N::floor, 0.1, 2},
      {"nominal_v", &N::nominal, 0.1, 2},
      {"ceiling_v", &N::ceiling, 0.1, 2},
      {"logic_leakage_mw_per_mm2", &N::logic_leakage, 0, 10'000},
      {"sram_leakage_mw_per_mib", &N::sram_leakage, 0, 10'000},
      {"wire_ps_per_mm", &N::wire_delay, 0, 10'000},
      {"wire_pj_per_bit_mm", &N::wire_energy, 0, 10},
      {"wire_pitch_um", &N::wire_pitch, 0, 10}};
  ProcessNode node = base != nullptr ? *base : ProcessNode();
  read_numbers(root, fields, {"version", "base"}, node, base != nullptr);
  if (!(node.threshold < node.floor && node.floor <= node.nominal && node.nominal <= node.ceiling))
    fail_at(root.place,
            "the voltages must rise from threshold_v over floor_v and nominal_v to ceiling_v, "
            "unlike {:g}, {:g}, {:g} and {:g}",
            node.threshold, node.floor, node.nominal, node.ceiling);
  return node;
}

ProcessNode shipped_node(const YamlNode& base) {
  const std::vector<std::string> names = shipped_names(kNodes);
  const std::string name = lower(base.scalar());
  if (!contains(names, name))
    fail_at(base.place, "base: expected one of {}, not {}", join(names, ", "), quote(base.text));
  return node_in(
      read_yaml_file(shipped_path(fmt::format("{}/{}.yaml", kNodes.path, name)), "a node"),
      nullptr);
}

}  // namespace

ProcessNode parse_process_node(std::string_view bytes, const std::string& path) {
  const YamlNode root = parse_yaml(bytes, path, "a process node");
  root.check_version(1, "process node");
  if (const YamlNode* machine = root.find("machine"))
    fail_at(machine->place, "this is a config, and no process node; those are in {}",
            shipped_path(kNodes.path));
  const YamlNode* const base = root.find("base");
  const ProcessNode inherited = base != nullptr ? shipped_node(*base) : ProcessNode();
  ProcessNode node = node_in(root, base != nullptr ? &inherited : nullptr);
  node.name = stem_of(path);
  return node;
}

}  // namespace npusim
