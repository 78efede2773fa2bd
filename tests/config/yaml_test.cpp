#include "config/config_file.hpp"
#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

YamlNode yaml_tree(const std::string& text, const YamlDialect& dialect = {}) {
  return parse_yaml(text, "f.yaml", "a file", dialect);
}

std::string yaml_refusal(const std::string& text) {
  return refusal([&] { yaml_tree(text); });
}

std::vector<std::string> pairs_in(const YamlNode& section) {
  return mapped(section.entries(), [](const YamlNode& e) { return e.key + "=" + e.text; });
}

TEST(Yaml, AnOpenQuoteIsRefusedAtItsLine) {
  for (const char* rest :
       {"b: \"x\nc: 2\n", "b: 'x\nc: 2", "b: 'it''s\nc: 2\n", "b: \"dir\\\"\nc: 2\n", "b: \"x\n",
        "b: &name !!str \"x\nc: 2\n", "b: \"x\nc: 2  # 3\"\n", "b: \"x\nc: \"y\"\n",
        "b: {c: 'x, d: 2}\n", "b: {c: 'x,\n  d: 2}\n", "\"b: 1\nc: 2\n"})
    EXPECT_THAT(yaml_refusal(std::string("a: é\n") + rest), HasSubstr("f.yaml:2: a quote opens"))
        << rest;
  EXPECT_THAT(yaml_refusal("a:\n  - 'x\n  - y'\n"), HasSubstr("f.yaml:2: a quote opens"));
  EXPECT_THAT(yaml_refusal("a:\n  b: 'x\n  c: y'\n"), HasSubstr("takes in 'c: y'"));
}

TEST(Yaml, AQuoteMaySpanLinesAndHoldQuotes) {
  EXPECT_THAT(pairs_in(yaml_tree("a: \"x\n  note: y\"\nb: 'it''s\nlong'\nc: 5\" wide\nd: ''\n"
                                 "e: \"\\\\\"\nf: |\n  \"x\n")),
              ElementsAre("a=x note: y", "b=it's long", "c=5\" wide", "d=", "e=\\", "f=\"x\n"));
}

TEST(Yaml, ASecondDocumentIsRefusedInAnySpelling) {
  for (const char* text :
       {"a: 1\n---\nb: 2", "a: 1\n--- # more\nb: 2", "a: 1\n\n--- {b: 2}", "a: 1\n... # end\nb: 2",
        "a: 1\n---\t!!map\nb: 2", "{a: 1}\n\nb: 2", "  a: 1\n\nb: 2", "a: 1\n% note\nb: 2"})
    EXPECT_THAT(yaml_refusal(text), testing::ContainsRegex("f.yaml:[23]: .*one YAML document"))
        << text;
  EXPECT_THAT(pairs_in(yaml_tree("%YAML 1.1\n--- # mine\na: 1\n...\n---\n# nothing\n")),
              ElementsAre("a=1"));
  EXPECT_THAT(yaml_refusal("{a: 1}\n,"), HasSubstr("f.yaml:2"));
  EXPECT_THAT(yaml_refusal("a: 1\n\x04\nb: 2"), HasSubstr("f.yaml:2"));
}

TEST(Yaml, MergeKeysYieldToOwnKeysAndToEarlierSections) {
  const YamlNode root =
      yaml_tree("x: &x {a: 1, b: 1}\ny: &y {<<: *x, b: 2, c: 2}\nz: {c: 3, <<: [*x, *y], '<<': 4}");
  EXPECT_THAT(pairs_in(root.required("y")), ElementsAre("b=2", "c=2", "a=1"));
  EXPECT_THAT(pairs_in(root.required("z")), ElementsAre("c=3", "<<=4", "a=1", "b=1"));
  EXPECT_THAT(yaml_refusal("a: 1\n<<: 2"), HasSubstr("f.yaml:2: '<<' takes a section"));
}

TEST(Yaml, ARepeatedKeyIsRefusedUnlessPyYamlReadsTheFile) {
  const std::string text = "set:\n  a: 1\n  A: 2\n  a: 3";
  EXPECT_EQ(yaml_refusal(text), "f.yaml:3: 'A' is already set at f.yaml:2");
  EXPECT_THAT(pairs_in(yaml_tree(text, {YamlKeys::as_pyyaml}).required("set")),
              ElementsAre("a=3", "A=2"));
  EXPECT_THAT(yaml_refusal("a: 1\n[b, c]: 2"), HasSubstr("f.yaml:2: a key must be one name"));
}

TEST(Yaml, ASyntaxErrorShowsItsLineAndMixedIndentation) {
  EXPECT_THAT(yaml_refusal("```yaml\na: 1"), AllOf(HasSubstr("f.yaml:1"), HasSubstr("'```yaml'")));
  EXPECT_THAT(yaml_refusal("a:\n  b:\n\tc: 1\n    d: 2"), HasSubstr("tabs"));
}

TEST(Yaml, AliasesCannotMakeASmallFileHuge) {
  const auto multiplied = [](const std::string& seed, int levels, int width) {
    std::string text = "l0: &l0 " + seed + "\n";
    for (int level = 1; level <= levels; ++level)
      text += fmt::format("l{0}: &l{0} [{1}]\n", level,
                          fmt::join(std::vector(width, fmt::format("*l{}", level - 1)), ","));
    return text;
  };
  EXPECT_THAT(yaml_refusal(multiplied("x", 12, 9)), HasSubstr("more than 100,000 keys and values"));
  EXPECT_THAT(yaml_refusal(multiplied(std::string(100'000, 'x'), 2, 200)), HasSubstr("16 MiB"));
  EXPECT_THAT(yaml_refusal(multiplied("x", 40, 1)), HasSubstr("nested past"));
  EXPECT_THAT(yaml_refusal("a: &a [*a]"), HasSubstr("f.yaml:1: an alias"));
  EXPECT_THAT(yaml_refusal("a: " + std::string(2 * kMiB, '[')), HasSubstr("1 MiB"));
}

TEST(Yaml, ADumpedObjectIsPassedOverAndLinesKeepTheirNumbers) {
  const YamlNode root = yaml_tree(
      "net: !!python/object/apply:Net\n- " + std::string(2 * kMiB, '[') + "\n\n  x\nb: 2\n",
      {YamlKeys::as_pyyaml, {"net"}});
  EXPECT_THAT(pairs_in(root), ElementsAre("net=", "b=2"));
  EXPECT_EQ(root.required("b").place, "f.yaml:5");
}

TEST(Yaml, BytesThatAreNotUtf8BecomeNoControlCharacters) {
  const ScratchFolder folder;
  EXPECT_EQ(read_config_file(folder.write("c.yaml", "machine: m\nname: Jo\x92s")).name,
            "Jo\uFFFDs");
  EXPECT_THAT(yaml_scalar("a\x96z"), HasSubstr("a\uFFFDz"));
}

}  // namespace
}  // namespace npusim
