#include <fmt/format.h>

#include "core/errors.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

constexpr size_t kLineWidth = 100;

std::string traffic(Bytes bytes, const Result& result) {
  return fmt::format("{} ({} GB/s)", to_text(bytes),
                     to_text(result.rate_of(bytes) / 1e9, Style::number));
}

std::string headline(const Result& result) {
  const std::string scope = result.scope.empty() ? "" : ", " + result.scope;
  const std::string time =
      fmt::format("{} ms ({} cycles){}", to_text(1e3 * result.latency_seconds(), Style::number),
                  with_commas(result.cycles.count()), scope);
  std::string text;
  if (result.scenario) {
    text += labelled("Worst latency",
                     to_text(result.scenario->worst_latency_ms, Style::number) + " ms");
    text += labelled("FPS at full load", to_text(result.fps, Style::number));
  } else if (!result.headline.empty()) {
    text += to_text(result.headline) + labelled("Whole request", time);
  } else if (result.workload.independent) {
    text += labelled(
        "Sum of latencies",
        fmt::format("{} over {}", time, counted(result.workload.kernels, "independent kernel")));
  } else {
    text += labelled("Latency", time) + labelled("FPS", to_text(result.fps, Style::number) + scope);
  }
  text += to_text(result.interval_figures());
  text += labelled("MAC utilization", to_text(result.mac_utilization(), Style::percent));
  text += labelled("External reads", traffic(result.ext_read, result));
  text += labelled("External writes", traffic(result.ext_write, result));
  return text + to_text(result.figures);
}

std::string bars(const Result& result) {
  constexpr double full_bar = 50;
  Table table{"breakdown",
              {{"category", "Where cycles went"},
               {"cycles", "Cycles", Style::count},
               {"share", "Share", Style::percent},
               {"bar", ""}}};
  for (const auto& [name, cycles] : result.breakdown) {
    const double part = cycles.real() / result.cycles.real();
    std::string bar;
    for (int64_t i = std::llround(part * full_bar); i > 0; --i) bar += "\u2588";
    table.add_row({{"category", name}, {"cycles", cycles.count()}, {"share", part}, {"bar", bar}});
    if (result.parts.count(name) == 0) continue;
    for (const auto& [piece, own] : result.parts.at(name)) {
      if (!own.zero())
        table.add_row({{"category", "  " + piece},
                       {"cycles", own.count()},
                       {"share", own.real() / result.cycles.real()},
                       {"bar", ""}});
    }
  }
  return to_text(table);
}

}  // namespace

std::string labelled(const std::string& label, const std::string& body, size_t indent) {
  std::string text;
  std::string line = padded(label, indent - 1);
  for (const std::string_view word : split(body, ' ')) {
    if (display_width(line) >= indent && display_width(line) + display_width(word) >= kLineWidth) {
      text += line + '\n';
      line = padded("", indent - 1);
    }
    line += ' ' + printable(word);
  }
  return text + line + '\n';
}

std::string to_text(const std::vector<Figure>& figures) {
  std::string text;
  for (const Figure& figure : figures) {
    if (figure.field.style != Style::hidden)
      text += labelled(figure.field.title, to_text(figure.value, figure.field.style));
  }
  return text;
}

std::string to_text(const Explanation& explanation) {
  const std::string text = to_text(explanation.facts);
  return explanation.mappings.empty() ? text : text + '\n' + to_text(explanation.mapping_table());
}

std::string header_text(const Result& result) {
  const WorkloadSummary& workload = result.workload;
  const MachineSummary& machine = result.machine;
  std::string text =
      result.scenario ? labelled("Scenario", workload.name + ": " + result.scenario->description)
                      : labelled("Workload", fmt::format("{}: {} MACs, batch {}, {}", workload.name,
                                                         with_commas(workload.macs), workload.batch,
                                                         workload.number_formats()));
  text += labelled("Machine", fmt::format("{}: {}", machine.name, machine.description));
  return machine.accuracy.empty() ? text : text + labelled("Accuracy", machine.accuracy);
}

std::string to_text(const Result& result, Details details) {
  std::vector<std::string> blocks{header_text(result)};
  const bool in_detail = details.layers || result.always_with_layers || result.workload.independent;
  if (in_detail || result.scenario) blocks.push_back(to_text(result.layers));
  for (const Table& table : result.tables) {
    if (in_detail && !table.rows.empty() && table.is_detail) blocks.push_back(to_text(table));
  }
  if (details.operators) blocks.push_back(to_text(result.operators));
  blocks.push_back(headline(result));
  blocks.push_back(bars(result));
  for (const Table& table : result.tables) {
    if (!table.rows.empty() && !table.is_detail) blocks.push_back(to_text(table));
  }
  if (!result.notes.empty()) blocks.emplace_back();
  for (const std::string& note : result.notes) blocks.back() += labelled("-", note, 2);
  return join(blocks, "\n");
}

}  // namespace npusim
