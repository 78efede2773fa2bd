#include "machines/cube/fusion_report.hpp"

#include "machines/cube/hardware/simulation.hpp"
#include "machines/reporting.hpp"

namespace npusim::cube {
namespace {

struct Cost {
  Cycles cycles;
  Bytes bytes;
};

/// Each kernel's cost, indexed by its first op. `prefix` begins the names of the grouping's
/// statistics.
std::vector<Cost> costs_by_op(const Run& run, const Grouping& grouping, std::string_view prefix) {
  std::vector<Cost> costs(run.program.graph.ops.size());
  const std::vector<std::string> categories =
      mapped(kCategories, [&](const CategoryName& category) {
        return fmt::format("{}{}{}", prefix, kCategoryPrefix, category.name);
      });
  for (size_t i = 0; i < grouping.groups.size(); ++i) {
    Cost& cost = costs[grouping.groups[i][0]];
    for (const std::string& category : categories)
      cost.cycles += run.statistics.cycles(category, step_of_kernel(i));
    cost.bytes = grouping.program.core_bytes(i) * run.job.block.times;
  }
  return costs;
}

/// What fusion saves in a job, where that was measured.
class Savings {
 public:
  explicit Savings(const Run& run) {
    if (!run.program.unfused) return;
    with_ = costs_by_op(run, run.program.fused, "");
    without_ = costs_by_op(run, *run.program.unfused, kUnfused);
  }

  std::optional<Cost> in(const std::vector<OpId>& ops) const {
    if (with_.empty()) return std::nullopt;
    Cost saved;
    for (const OpId op : ops) {
      saved.cycles += without_[op].cycles - with_[op].cycles;
      saved.bytes += without_[op].bytes - with_[op].bytes;
    }
    return saved;
  }

 private:
  std::vector<Cost> with_;
  std::vector<Cost> without_;
};

Table fusion_table(const Workload& workload, const std::vector<Run>& runs) {
  Table table{"fusion",
              {{"pass", "", Style::hidden},
               {"name", "Match"},
               {"chain", "Chain"},
               {"operators", "", Style::hidden},
               {"fused", "Fused"},
               {"cycles_saved", "Cycles saved", Style::count},
               {"bytes_saved", "Bytes saved", Style::bytes},
               {"reason", "Why not"}},
              {}};
  table.is_detail = true;
  for (const Run& run : runs) {
    const Savings savings(run);
    for (const Fusion& fusion : run.program.fusions) {
      const std::vector<NodeId> nodes = nodes_of(run, fusion.ops);
      const bool fused = fusion.reason.empty();
      const std::optional<Cost> saved = fused ? savings.in(fusion.ops) : std::nullopt;
      table.add_row({{"pass", std::string(fusion.pass)},
                     {"name", leading_name(workload.graph, nodes)},
                     {"chain", types_of(run, fusion.ops)},
                     {"operators", names_of(workload.graph, nodes)},
                     {"fused", fused},
                     {"cycles_saved", saved ? Value(saved->cycles.count()) : Value()},
                     {"bytes_saved", saved ? Value(saved->bytes.count()) : Value()},
                     {"reason", fusion.reason}});
    }
  }
  return table;
}

Table pass_table(const std::vector<Run>& runs) {
  Table table{
      "passes",
      {{"pass", "Pass"}, {"matches", "Matches", Style::count}, {"fusions", "Fused", Style::count}},
      {}};
  for (const std::string& pass : pass_names()) {
    int64_t matches = 0;
    int64_t fused = 0;
    for (const Run& run : runs) {
      for (const Fusion& fusion : run.program.fusions) {
        matches += fusion.pass == pass ? 1 : 0;
        fused += fusion.pass == pass && fusion.reason.empty() ? 1 : 0;
      }
    }
    if (matches > 0) table.add_row({{"pass", pass}, {"matches", matches}, {"fusions", fused}});
  }
  return table;
}

/// A row for each reason, with the first match that it holds for.
Table refusal_table(const Table& matches) {
  Table table{"not_fused",
              {{"name", "Not fused"}, {"matches", "Matches", Style::count}, {"reason", "Why not"}},
              {}};
  std::map<std::string, size_t> rows;
  for (size_t match = 0; match < matches.rows.size(); ++match) {
    const std::string& reason = matches.text(match, "reason");
    if (reason.empty()) continue;
    const auto [row, is_new] = rows.try_emplace(reason, rows.size());
    if (is_new)
      table.add_row(
          {{"name", matches.at(match, "name")}, {"matches", int64_t{0}}, {"reason", reason}});
    ++std::get<int64_t>(table.at(row->second, "matches"));
  }
  return table;
}

void add_gain(Result& result, const std::vector<Run>& runs) {
  if (!any_of(runs, [](const Run& run) { return run.program.unfused.has_value(); })) return;
  Cycles cycles;
  Bytes bytes;
  for (const Run& run : runs) {
    const auto saved = Savings(run).in(sequence<OpId>(0, count_of(run.program.graph.ops)));
    if (!saved) continue;
    cycles += saved->cycles;
    bytes += saved->bytes;
  }
  append(result.figures, {{{"fusion_gain.cycles", "Cycles saved", Style::count}, cycles.count()},
                          {{"fusion_gain.bytes", "Bytes saved", Style::bytes}, bytes.count()}});
  result.notes.emplace_back(
      "Savings are against fusion.enabled=false, and bytes are those between the cores and the L2. "
      "A fused kernel that needs smaller tiles can move more. Savings are a prediction: no "
      "measurement of them is public.");
}

}  // namespace

void add_fusion_report(Result& result, const Workload& workload, const std::vector<Run>& runs) {
  const Table matches = fusion_table(workload, runs);
  append(result.tables, {matches, pass_table(runs), refusal_table(matches)});
  add_gain(result, runs);
}

}  // namespace npusim::cube
