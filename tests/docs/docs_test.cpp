#include "driver/simulator.hpp"
#include "io/files.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

std::string config_reference() {
  std::string text =
      "# Config reference\n\nGenerated from the machines' declarations. The origin is the "
      "default's; a config may\nreplace a value with a fitted one.\n";
  for (const Machine* machine : all_machines()) {
    Table table{
        "", {{"", "Key"}, {"", "Default"}, {"", "Origin"}, {"", "Range"}, {"", "Meaning"}}, {}};
    for (const Parameter& p : machine->parameters) {
      table.rows.push_back(
          {"`" + p.key + "`", p.format(p.parse(p.fallback)), std::string(name_of(p.origin)),
           p.range(),
           p.scaling.empty() ? p.description : fmt::format("{} ({})", p.description, p.scaling)});
    }
    text += fmt::format("\n## machine: {}\n\n{}", machine->kind, to_markdown(table));
  }
  return text;
}

TEST(Docs, TheConfigReferenceIsCurrent) {
  const std::string path = shipped("docs/config-reference.md");
  if (std::getenv("GPNPU_RENEW") != nullptr) write_files({{path, config_reference()}});
  EXPECT_TRUE(read_text_file(path) == config_reference())
      << "renew it: GPNPU_RENEW=1 tools/test -R Docs";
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
