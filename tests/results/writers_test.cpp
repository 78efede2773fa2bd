#include "results/writers.hpp"

#include <nlohmann/json.hpp>

#include "core/printable.hpp"
#include "io/csv.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

constexpr const char* kHostileName = "=cmd|\"a\",\x1b[2J\nb";

Result sample() {
  Result result;
  result.machine = {"chip", "toy", Hertz(1'000'000), 10, "small", ""};
  result.workload = {"net", 2, 10'000, "", false, "int8"};
  result.cycles = Cycles(4000);
  result.fps = 500;
  result.breakdown = {{"busy", Cycles(3000)}, {"idle", Cycles(1000)}};
  result.layers = {"layers",
                   {{"name", "Layer", Style::text}, {"cycles", "Cycles", Style::count}},
                   {{std::string(kHostileName), int64_t{4000}}}};
  return result;
}

TEST(Writers, AgreeAndKeepNamesAsText) {
  const auto json = nlohmann::json::parse(to_json(sample()));
  EXPECT_EQ(json["latency_ms"], 4.0);
  EXPECT_EQ(json["mac_utilization"], 0.25);
  EXPECT_EQ(json["breakdown"]["idle"], 1000);
  EXPECT_EQ(json["layers"][0]["name"], kHostileName);

  const auto rows = parse_csv(to_csv(sample()), "csv");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[1].cells[0], "'" + printable(kHostileName));
  const auto column = std::find(rows[0].cells.begin(), rows[0].cells.end(), "run.mac_utilization") -
                      rows[0].cells.begin();
  EXPECT_EQ(rows[1].cell(column), "0.25");

  EXPECT_THAT(to_text(sample(), Details{true}), AllOf(HasSubstr("4.000 ms (4,000 cycles)"),
                                                      HasSubstr("75.0%"), Not(HasSubstr("\x1b"))));
}

}  // namespace
}  // namespace npusim
