#include "driver/simulator.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/tflite/tflite_reader.hpp"
#include "io/files.hpp"
#include "io/text.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

/// A key with one meaning, and its defaults on the machines that have it.
struct KeyEntry {
  const Parameter* parameter;
  std::string meaning;
  std::vector<std::string> machines = {};
  std::vector<std::string> defaults = {};

  std::string default_text() const {
    if (all_of(defaults, [&](const std::string& one) { return one == defaults[0]; }))
      return defaults[0];
    return join(mapped(sequence<size_t>(0, machines.size()),
                       [&](size_t i) { return machines[i] + ": " + defaults[i]; }),
                "; ");
  }
};

std::vector<KeyEntry> entries_of_all_keys() {
  std::vector<KeyEntry> entries;
  for (const Machine* machine : all_machines()) {
    for (const Parameter& p : machine->parameters) {
      const std::string meaning =
          p.scaling.empty() ? p.description : fmt::format("{} ({})", p.description, p.scaling);
      auto entry = std::find_if(entries.begin(), entries.end(), [&](const KeyEntry& known) {
        return known.parameter->key == p.key && known.meaning == meaning &&
               known.parameter->range() == p.range();
      });
      if (entry == entries.end()) entry = entries.insert(entry, {&p, meaning});
      const std::string value = p.holds_words() ? p.fallback : p.format(p.parse(p.fallback));
      entry->machines.emplace_back(machine->kind);
      entry->defaults.push_back(
          p.origin == Origin::assumed ? value : fmt::format("{} ({})", value, name_of(p.origin)));
    }
  }
  return entries;
}

std::string config_reference() {
  std::string text =
      "# Config reference\n\nGenerated from the machines' declarations. A default is assumed, "
      "unless another origin stands beside it. A config may\nreplace "
      "it with a fitted value. Keys that several machines share come last.\n";
  const std::vector<KeyEntry> entries = entries_of_all_keys();
  std::vector<std::vector<std::string>> sections;
  for (const KeyEntry& entry : entries) append_once(sections, entry.machines);
  std::stable_sort(sections.begin(), sections.end(),
                   [](const auto& a, const auto& b) { return a.size() < b.size(); });
  for (const std::vector<std::string>& machines : sections) {
    Table table{"", {{"", "Key"}, {"", "Default"}, {"", "Range"}, {"", "Meaning"}}, {}};
    for (const KeyEntry& entry : entries) {
      if (entry.machines == machines)
        table.rows.push_back({"`" + entry.parameter->key + "`", entry.default_text(),
                              entry.parameter->range(), entry.meaning});
    }
    text += fmt::format("\n## machine: {}\n\n{}", join(machines, ", "), to_markdown(table));
  }
  return text;
}

std::string operator_reference() {
  Table traces{"", {{"", "Operator"}, {"", "Attributes"}}, {}};
  for (const Operator& op : all_operators()) {
    const std::string attributes =
        fmt::format("{}", fmt::join(split(op.attribute_names, ' '), ", "));
    if (!traces.rows.empty() && std::get<std::string>(traces.rows.back()[1]) == attributes) {
      std::get<std::string>(traces.rows.back()[0]).append(", ").append(op.name);
    } else {
      traces.rows.push_back({std::string(op.name), attributes});
    }
  }
  std::map<std::string, std::vector<std::string>> by_domain{{"", {"If", "Loop", "Scan"}}};
  for (const auto& [name, converter] : all_converters()) {
    const size_t dot = name.rfind('.');
    by_domain[dot == std::string::npos ? "" : name.substr(0, dot)].push_back(name.substr(dot + 1));
  }
  Table onnx{"", {{"", "Domain"}, {"", "Operators"}}, {}};
  for (auto& [domain, names] : by_domain) {
    std::sort(names.begin(), names.end());
    onnx.rows.push_back({domain.empty() ? "ai.onnx or com.microsoft" : domain, join(names, ", ")});
  }
  return fmt::format(
      "# Operators\n\nGenerated from the readers' tables. A [kernel file](kernels.md) adds "
      "others.\n\n## In a trace\n\n{}\n## In ONNX\n\n{}\n## In TFLite\n\n{}\n",
      to_markdown(traces), to_markdown(onnx), join(tflite_operator_names(), ", "));
}

void expect_current(const std::string& page, const std::string& text) {
  if (std::getenv("GPNPU_RENEW") != nullptr) write_files({{shipped(page), text}});
  EXPECT_TRUE(read_text_file(shipped(page)) == text)
      << "renew it: GPNPU_RENEW=1 tools/test -R Docs";
}

TEST(Docs, TheConfigReferenceIsCurrent) {
  expect_current("docs/config-reference.md", config_reference());
}

TEST(Docs, TheListOfOperatorsIsCurrent) {
  expect_current("docs/operators.md", operator_reference());
}

TEST(Docs, TheExampleTraceReads) {
  const std::string page = read_text_file(shipped("docs/formats.md"));
  const size_t start = page.find("    gpnpu-trace 1");
  const std::string example = page.substr(start, page.find("\n- ", start) - start);
  EXPECT_EQ(output_shape(parse_workload(example, WorkloadFormat::trace, "example")),
            (Shape{1, 32, 56, 56}));
}

}  // namespace
}  // namespace npusim
