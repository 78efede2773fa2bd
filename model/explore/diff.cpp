#include "explore/diff.hpp"

#include <set>

#include "core/errors.hpp"
#include "driver/simulator.hpp"
#include "io/text.hpp"
#include "results/step_names.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

using Part = StoredRun::Part;

/// The same work in both runs.
struct Pairing {
  std::string name;
  std::string type;
  std::array<std::optional<Cycles>, 2> cycles = {};

  void add(size_t side, const Part& part) {
    cycles.at(side) = cycles.at(side).value_or(Cycles()) + Cycles(part.cycles);
  }
};

std::vector<Pairing> paired_operators(const std::array<const StoredRun*, 2>& runs) {
  std::vector<Pairing> pairs;
  std::map<std::string, size_t> places;
  for (size_t side = 0; side < runs.size(); ++side) {
    for (const Part& op : runs.at(side)->operators) {
      const auto [place, is_new] = places.try_emplace(op.name, pairs.size());
      if (is_new) pairs.push_back({op.name, op.type});
      pairs[place->second].add(side, op);
    }
  }
  return pairs;
}

/// Layers that share an operator, directly or by way of others, are taken together.
std::vector<Pairing> paired_layers(const std::array<const StoredRun*, 2>& runs) {
  std::vector<std::pair<size_t, const Part*>> layers;
  std::vector<size_t> leaders;
  const auto leader_of = [&](size_t layer) {
    while (leaders[layer] != layer) layer = leaders[layer] = leaders[leaders[layer]];
    return layer;
  };
  std::map<std::string, size_t> first_holders;
  for (size_t side = 0; side < runs.size(); ++side) {
    for (const Part& layer : runs.at(side)->layers) {
      leaders.push_back(layers.size());
      for (const std::string& name :
           layer.operators.empty() ? std::vector{layer.name} : layer.operators) {
        const size_t ours = leader_of(layers.size());
        const size_t theirs =
            leader_of(first_holders.try_emplace(name, layers.size()).first->second);
        leaders[std::max(ours, theirs)] = std::min(ours, theirs);
      }
      layers.emplace_back(side, &layer);
    }
  }
  std::map<size_t, std::pair<Pairing, std::array<int64_t, 2>>> groups;
  for (size_t i = 0; i < layers.size(); ++i) {
    const auto [side, layer] = layers[i];
    auto& [pair, counts] = groups[leader_of(i)];
    if (leader_of(i) == i) pair.name = layer->name;
    pair.add(side, *layer);
    ++counts.at(side);
    pair.type = fmt::format("{} and {}", counts[0], counts[1]);
  }
  return mapped(groups, [](const auto& group) { return group.second.first; });
}

std::set<std::string> steps_in(const StoredRun& run) {
  std::set<std::string> steps;
  for (const Part& op : run.operators) {
    if (has_part(op.name, "/")) steps.insert(op.name.substr(0, op.name.find('/')));
  }
  return steps;
}

/// A request's operators under names without their step's length, as "decode/layers.mlp.up_proj".
/// The sole step of a request has no name, and is a prefill.
StoredRun by_phase(StoredRun run, const StoredRun& other) {
  std::set<std::string> in_others_prefill;
  for (const Part& op : other.operators) {
    const auto [phase, name] = phase_and_operator(op.name);
    if (phase == "prefill") in_others_prefill.insert(name);
  }
  for (Part& op : run.operators) {
    auto [phase, name] = phase_and_operator(op.name);
    if (phase.empty() && in_others_prefill.count(name) > 0) phase = "prefill";
    if (!phase.empty()) op.name = fmt::format("{}/{}", phase, name);
  }
  return run;
}

/// Adds those of the other's operators that `run` had no need of, such as a mask for one token.
void add_idle_operators(StoredRun& run, const StoredRun& other) {
  for (const Part& op : other.operators) run.operators.push_back({op.name, op.type, 0});
}

Value relative_change(double before, double after) {
  return before > 0 ? Value(after / before - 1) : Value();
}

Table change_table(const std::array<const StoredRun*, 2>& runs, bool by_operator) {
  Table table{by_operator ? "operators" : "layers",
              {{"name", by_operator ? "Operator" : "Layer"},
               {by_operator ? "type" : "layer_counts", by_operator ? "Type" : "Layers in A and B"},
               {"cycles_a", "Cycles in A", Style::count},
               {"cycles_b", "Cycles in B", Style::count},
               {"change_us", "Change, us", Style::number},
               {"change", "Change", Style::signed_percent}}};
  std::vector<Pairing> pairs = by_operator ? paired_operators(runs) : paired_layers(runs);
  const auto microseconds = [&](const Pairing& pair, size_t side) {
    return 1e6 * pair.cycles.at(side).value_or(Cycles()).real() / runs.at(side)->clock_hz;
  };
  const auto change = [&](const Pairing& pair) {
    return microseconds(pair, 1) - microseconds(pair, 0);
  };
  const auto cell = [](const std::optional<Cycles>& cycles) {
    return cycles ? Value(cycles->count()) : Value();
  };
  std::stable_sort(pairs.begin(), pairs.end(), [&](const Pairing& a, const Pairing& b) {
    return std::abs(change(a)) > std::abs(change(b));
  });
  for (const Pairing& pair : pairs) {
    table.add_row({{"name", pair.name},
                   {table.columns[1].key, pair.type},
                   {"cycles_a", cell(pair.cycles[0])},
                   {"cycles_b", cell(pair.cycles[1])},
                   {"change_us", change(pair)},
                   {"change", relative_change(microseconds(pair, 0), microseconds(pair, 1))}});
  }
  return table;
}

/// A config value as text, with its unit if this release knows the key.
std::string setting_text(const StoredRun& run, const std::string& key) {
  const Value& value = run.config.at(key);
  const double* const number = std::get_if<double>(&value);
  if (const bool* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (number == nullptr) return std::get<std::string>(value);
  for (const Machine* machine : all_machines()) {
    for (const Parameter& parameter : machine->parameters) {
      if (machine->kind == run.kind && parameter.key == key)
        return format_quantity(*number, parameter.unit);
    }
  }
  return fmt::format("{}", *number);
}

void add_config(Diff& diff, const StoredRun& a, const StoredRun& b) {
  diff.config = {"config", {{"key", "Config key"}, {"a", "A"}, {"b", "B"}}};
  int64_t shared = 0;
  for (const auto& [key, value] : a.config) {
    if (b.config.count(key) == 0) continue;
    ++shared;
    if (value != b.config.at(key) && a.derived.count(key) + b.derived.count(key) < 2)
      diff.config.add_row({{"key", key}, {"a", setting_text(a, key)}, {"b", setting_text(b, key)}});
  }
  if (const int64_t lone = count_of(a.config) + count_of(b.config) - 2 * shared; lone > 0)
    diff.notes.push_back(fmt::format("Only one of the files has {}, as they are of different {}.",
                                     counted(lone, "further config key"),
                                     a.kind == b.kind ? "releases" : "machines"));
}

Table figure_table(const StoredRun& a, const StoredRun& b) {
  Table table{"figures",
              {{"figure", "Figure"},
               {"a", "A", Style::number},
               {"b", "B", Style::number},
               {"change", "Change", Style::signed_percent}}};
  const std::map<std::string, double> others(b.figures.begin(), b.figures.end());
  const auto totals = split(
      "cycles latency_ms fps mac_utilization pe_occupancy traffic.ext_read_bytes "
      "traffic.ext_write_bytes "
      "memory.spill_bytes power.average_mw power.total_mw power.peak_mw area.total_mm2 "
      "area.with_ddr_interface_mm2 allocation.contexts ii "
      "llm.ttft_ms llm.tokens_per_s llm.energy_mj_per_token llm.dram_bytes",
      ' ');
  for (const auto& [key, value] : a.figures) {
    if (others.count(key) == 0 || !(contains(totals, key) || starts_with(key, kCategoryPrefix)))
      continue;
    const bool counts = value == std::floor(value) && others.at(key) == std::floor(others.at(key));
    const auto cell = [&](double number) {
      return counts ? Value(saturate(number)) : Value(number);
    };
    table.add_row({{"figure", key},
                   {"a", cell(value)},
                   {"b", cell(others.at(key))},
                   {"change", relative_change(value, others.at(key))}});
  }
  return table;
}

/// Requests of different lengths simulate different steps, so they are compared by phase.
Table phase_change_table(const StoredRun& a, const StoredRun& b) {
  StoredRun first = by_phase(a, b);
  StoredRun second = by_phase(b, a);
  if (a.figure("llm.parameters") == b.figure("llm.parameters")) {
    add_idle_operators(first, second);
    add_idle_operators(second, first);
  }
  return change_table({&first, &second}, true);
}

std::string how_workloads_differ(const StoredRun& a, const StoredRun& b) {
  const std::map<std::string, double> others(b.figures.begin(), b.figures.end());
  std::vector<std::string> changes;
  for (const auto& [key, value] : a.figures) {
    const bool is_asked =
        starts_with(key, "workload.") || key == "llm.prompt" || key == "llm.generate";
    if (is_asked && others.count(key) > 0 && others.at(key) != value)
      changes.push_back(fmt::format("{} is {} in A and {} in B", key, with_commas(saturate(value)),
                                    with_commas(saturate(others.at(key)))));
  }
  return fmt::format("The workloads differ{}.",
                     changes.empty() ? " in their graph or precision" : ": " + join(changes, "; "));
}

}  // namespace

Diff diff(const StoredRun& a, const StoredRun& b) {
  const auto title = [](const StoredRun& run) {
    return fmt::format("{} on {} ({})", run.workload, run.machine, run.path);
  };
  const bool by_operator = !a.operators.empty() && !b.operators.empty();
  const bool steps_differ =
      by_operator && a.figure("llm.prompt") && b.figure("llm.prompt") && steps_in(a) != steps_in(b);
  Diff found{{{{"a", "A"}, title(a)},
              {{"b", "B"}, title(b)},
              datum("by", by_operator ? "operator" : "layer")},
             {},
             figure_table(a, b),
             steps_differ ? phase_change_table(a, b) : change_table({&a, &b}, by_operator),
             {}};
  found.rounding_us = 1.5e6 / std::min(a.clock_hz, b.clock_hz);
  found.clock_hz = {a.clock_hz, b.clock_hz};
  add_config(found, a, b);
  if (a.hash != b.hash)
    found.notes.push_back(how_workloads_differ(a, b) + " Their parts are paired by name.");
  if (steps_differ)
    found.notes.emplace_back(
        "The requests have different steps, so each operator is summed over its phase.");
  if (!by_operator)
    found.notes.emplace_back(
        "A file has no cycles for operators, so layers are compared. Those that share an operator "
        "stand together. On a machine whose layers work at once, they do not add up to the total.");
  return found;
}

std::string to_text(const Diff& diff, bool whole) {
  constexpr size_t most_shown = 20;
  std::vector<std::string> blocks{""};
  for (const Figure& line : diff.heading) {
    if (line.field.style != Style::hidden)
      blocks[0] += labelled(line.field.title, to_text(line.value, Style::text), 3);
  }
  blocks.push_back(diff.config.rows.empty() ? "No config key differs.\n" : to_text(diff.config));
  blocks.push_back(to_text(diff.figures));
  Table changes = diff.changes;
  size_t changed = 0;
  while (changed < changes.rows.size() &&
         std::abs(std::get<double>(changes.at(changed, "change_us"))) > diff.rounding_us)
    ++changed;
  if (!whole) changes.rows.resize(std::min(changed, most_shown));
  blocks.push_back(changes.rows.empty() ? "No part's time differs.\n" : to_text(changes));
  if (changes.rows.size() < changed)
    blocks.back() +=
        fmt::format("and {} smaller changes, which --all shows\n", changed - changes.rows.size());
  if (!diff.notes.empty()) blocks.emplace_back();
  for (const std::string& note : diff.notes) blocks.back() += labelled("-", note, 2);
  return join(blocks, "\n");
}

std::string to_json(const Diff& diff) {
  std::vector<Figure> figures{datum("schema", kResultSchema),
                              datum("version", std::string(version()))};
  append(figures, diff.heading);
  figures.push_back(datum("notes", diff.notes));
  return to_json(figures, {diff.config, diff.figures, diff.changes});
}

}  // namespace npusim
