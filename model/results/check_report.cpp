#include "results/check_report.hpp"

#include <array>
#include <map>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

constexpr std::string_view kNotChecked =
    "Not checked: numerics, the real compiler, a device. These rules come from public reports, and "
    "a network that passes them may "
    "still be refused or come out wrong.";
constexpr std::array<std::string_view, 4> kVerdictNames{"native", "absorbed", "rewritable",
                                                        "host only"};

std::string severity_name(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}
std::string verdict_name(Verdict verdict) {
  return std::string(kVerdictNames.at(static_cast<size_t>(verdict)));
}

Table operator_table(const CheckReport& report) {
  Table table{
      "operators",
      {{"name", "Operator"}, {"type", "Type"}, {"verdict", "Verdict"}, {"reason", "Reason"}}};
  for (const OperatorVerdict& op : report.operators) {
    table.add_row({{"name", op.name},
                   {"type", op.type},
                   {"verdict", verdict_name(op.verdict)},
                   {"reason", op.reason}});
  }
  return table;
}

Table finding_table(const CheckReport& report) {
  Table table{"findings",
              {{"rule", ""},
               {"severity", ""},
               {"operator", ""},
               {"message", ""},
               {"workaround", ""},
               {"rewritable", ""}}};
  for (const Finding& finding : report.findings) {
    table.add_row({{"rule", finding.rule},
                   {"severity", severity_name(finding.severity)},
                   {"operator", finding.operator_name},
                   {"message", finding.message},
                   {"workaround", finding.workaround},
                   {"rewritable", finding.rewritable}});
  }
  return table;
}

Table verdict_table(const CheckReport& report) {
  Table table{"verdicts",
              {{"verdict", "Verdict"}, {"count", "Operators", Style::count}, {"types", "Types"}},
              {}};
  for (const std::string_view name : kVerdictNames) {
    std::vector<std::string> types;
    int64_t count = 0;
    for (const OperatorVerdict& op : report.operators) {
      if (verdict_name(op.verdict) != name) continue;
      append_once(types, op.type);
      ++count;
    }
    table.add_row({{"verdict", std::string(name)}, {"count", count}, {"types", join(types, ", ")}});
  }
  return table;
}

std::vector<std::string> finding_blocks(const CheckReport& report) {
  constexpr int64_t most_named = 8;
  std::vector<const Finding*> firsts;
  std::map<std::string, std::vector<std::string>> operators;
  for (const Finding& finding : report.findings) {
    std::vector<std::string>& names = operators[finding.message];
    if (names.empty()) firsts.push_back(&finding);
    names.push_back(finding.operator_name);
  }
  std::stable_sort(firsts.begin(), firsts.end(),
                   [](const Finding* a, const Finding* b) { return a->severity > b->severity; });
  return mapped(firsts, [&](const Finding* finding) {
    std::vector<std::string> names = operators[finding->message];
    if (const int64_t more = count_of(names) - most_named; more > 1) {
      names.resize(most_named);
      names.push_back(fmt::format("and {} more", more));
    }
    constexpr size_t indent = 10;
    return fmt::format("{}: {}\n", severity_name(finding->severity), finding->rule) +
           labelled("  At", join(names, ", "), indent) +
           labelled("  Cause", finding->message, indent) +
           labelled("  Change",
                    finding->workaround +
                        (finding->rewritable ? " --rewrite shows what that costs." : ""),
                    indent);
  });
}

}  // namespace

Finding finding_of(const CannotRun& refusal) {
  const Diagnostic& cause = refusal.diagnostic();
  return {cause.kind, Severity::error, cause.operator_name, cause.message + '.',
          cause.advice.empty() ? "Use another machine." : cause.advice + '.'};
}

int64_t CheckReport::count(Severity severity) const {
  return std::count_if(findings.begin(), findings.end(),
                       [&](const Finding& finding) { return finding.severity == severity; });
}

std::string to_text(const CheckReport& report, bool every_operator) {
  std::vector<std::string> blocks{
      fmt::format("{} on {}: {} {}, {}\n", printable(report.workload), printable(report.machine),
                  counted(count_of(report.operators), "operator"),
                  report.tables.empty() ? "in the source" : "after the rewrite",
                  counted(report.hardware_layers, "hardware layer"))};
  if (every_operator) blocks.push_back(to_text(operator_table(report)));
  blocks.push_back(to_text(verdict_table(report)));
  for (const Table& table : report.tables) {
    if (!table.rows.empty()) blocks.push_back(to_text(table));
  }
  append(blocks, finding_blocks(report));
  blocks.push_back(fmt::format("{}, {}.\n{}", counted(report.count(Severity::error), "error"),
                               counted(report.count(Severity::warning), "warning"),
                               labelled("-", std::string(kNotChecked), 2)));
  return join(blocks, "\n");
}

std::string to_json(const CheckReport& report) {
  std::vector<Table> tables{finding_table(report), verdict_table(report), operator_table(report)};
  append(tables, report.tables);
  return to_json({datum("schema", kResultSchema), datum("version", std::string(version())),
                  datum("machine.name", report.machine), datum("workload.name", report.workload),
                  datum("summary.source_operators", count_of(report.operators)),
                  datum("summary.hardware_layers", report.hardware_layers),
                  datum("summary.errors", report.count(Severity::error)),
                  datum("summary.warnings", report.count(Severity::warning)),
                  datum("not_checked", std::string(kNotChecked))},
                 tables);
}

std::string to_csv(const CheckReport& report) { return to_csv(finding_table(report)); }

}  // namespace npusim
