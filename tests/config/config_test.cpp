#include "config/config.hpp"

#include "support/helpers.hpp"

namespace npusim {
namespace {

TEST(Units, ReadAsVendorsMeanThem) {
  for (const char* text : {"16MB", "16 MiB", "16mb", "16384kB", "16777216", "16_777_216"}) {
    EXPECT_EQ(parse_quantity(text, Unit::capacity), 16 * kMiB) << text;
  }
  for (const char* text : {"128GBps", "128 GB/s", "128gb/s", "128e9", "0.128TB/s"}) {
    EXPECT_EQ(parse_quantity(text, Unit::rate), 128e9) << text;
  }
  EXPECT_EQ(parse_quantity("2GiB/s", Unit::rate), 2 * kGiB);
  EXPECT_EQ(parse_quantity("1700 MHz", Unit::frequency), 1.7e9);
  EXPECT_EQ(format_quantity(1536, Unit::capacity), "1.5 KiB");
  EXPECT_EQ(format_quantity(5000, Unit::capacity), "5000 B");
}

TEST(Units, TheEndsOfARangeAreInsideItInAnyUnit) {
  const Parameter time =
      quantity("t", Unit::time, "0.2ms", {"0.1ms", "0.4ms"}, Origin::assumed, "");
  for (const char* text : {"100us", "100000ns", "0.0001s"})
    EXPECT_DOUBLE_EQ(time.parse(text), time.least) << text;
  for (const char* text : {"400us", "400000ns", "0.0004s"})
    EXPECT_DOUBLE_EQ(time.parse(text), time.most) << text;
  EXPECT_THAT(refusal([&] { time.parse("99.999us"); }), HasSubstr("outside the range"));
}

TEST(Units, RefuseWhatCouldMeanSeveralThings) {
  EXPECT_THAT(refusal([] { parse_quantity("128", Unit::rate); }), HasSubstr("needs a unit"));
  EXPECT_THAT(refusal([] { parse_quantity("128Gbps", Unit::rate); }), HasSubstr("bits"));
  EXPECT_THAT(refusal([] { parse_quantity("1,700GHz", Unit::frequency); }), HasSubstr("comma"));
  EXPECT_THAT(refusal([] { parse_quantity("16GHz", Unit::capacity); }), HasSubstr("unknown unit"));
  EXPECT_THAT(refusal([] { parse_quantity("2.5", Unit::count); }), HasSubstr("whole number"));
  EXPECT_THAT(refusal([] { parse_quantity("nan", Unit::number); }), HasSubstr("expected a number"));
}

class ConfigFile : public testing::Test {
 protected:
  Config load(const std::string& text) const {
    static const std::vector<Parameter> parameters{
        quantity("array.rows", Unit::count, "32", {"1", "64"}, Origin::published, ""),
        quantity("ocm.size", Unit::capacity, "1MB", {"1kB", "1GB"}, Origin::assumed, ""),
        flag("fast", false, Origin::assumed, "")};
    Config config("toy", parameters);
    for (const Assignment& assignment : read_config_file(folder.write("c.yaml", text)).assignments)
      config.set(assignment);
    return config;
  }

  ScratchFolder folder;
};

TEST_F(ConfigFile, InheritsAndKnowsEachValuesOrigin) {
  folder.write("base.yaml",
               "machine: toy\narray: {rows: 8}\nocm.size: 2MB\norigins: {fitted: [ocm.size]}\n");
  const Config config = load(
      "\xEF\xBB\xBF"
      "base: base\r\nArray:\r\n\tRows: 16\r\nfast: YES\r\n");
  EXPECT_EQ(config.count("array.rows"), 16);
  EXPECT_TRUE(config.flag("fast"));
  EXPECT_EQ(config.setting("array.rows").origin, Origin::chosen);
  EXPECT_EQ(config.setting("ocm.size").origin, Origin::fitted);
  EXPECT_THAT(config.setting("ocm.size").place, HasSubstr("base.yaml:3"));

  const Config again = load(config.to_yaml());
  EXPECT_EQ(again.bytes("ocm.size"), Bytes(2 * kMiB));
  EXPECT_EQ(again.setting("ocm.size").origin, Origin::fitted);
}

TEST_F(ConfigFile, RefusesWithTheLineAndTheCause) {
  for (int level = 0; level < 20; ++level)
    folder.write(fmt::format("{}.yaml", level), fmt::format("base: {}.yaml", level + 1));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"array:\n  row: 4", "c.yaml:3: unknown key 'array.row'; did you mean 'array.rows'?"},
      {"array.rows: 0", "c.yaml:2: array.rows: '0' is outside the range 1 to 64"},
      {"fast: maybe", "expected one of false, true"},
      {"array.rows: 4\narray: {rows: 5}", "c.yaml:3: 'array.rows' is already set"},
      {"array.rows: [4, 8]", "needs one value"},
      {"array: {rows: 4", "not valid YAML"},
      {"---\nfast: true", "one YAML document"},
      {"version: 2", "config version '2'"},
      {"base: c.yaml", "cycle"},
      {"base: none.yaml", "does not exist"},
      {"base: 0.yaml", "inherit past the limit"},
      {"a: &a {b: *a}", "nested past the limit"},
      {"a: " + std::string(5000, '['), "c.yaml"},
  };
  for (const auto& test : cases)
    EXPECT_THAT(refusal([&] { load("machine: toy\n" + test.first); }), HasSubstr(test.second));
}

}  // namespace
}  // namespace npusim
