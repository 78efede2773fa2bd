#include "formats/post_iss/post_iss_report.hpp"

#include "support/helpers.hpp"

namespace npusim {
namespace {

constexpr const char* kPasted = R"(12:00 - INFO - starting: mac: unknown
╒════════════════╤═════════╕
│ Product Target │ QC-P    │
├────────────────┼─────────┤
│ L2M Size       │ 8MB     │
│ External Read BW │ 64GBps │
│ Max LRM        │ 1.500kB │
│ Ext Rd Bytes (MB) │ 2.50 │
│ Avg Ext Rd BW (GBps) │ 1.00 │
│ MAC Utilization │ 12.50% │
[SDK-CLI] : TotalCycles: 1,234,567
compute      : ▇▇▇▇▇ 837.475K
mac          : ▇ 1.5M
)";

TEST(PostIssReport, ReadsWhatTheToolPrints) {
  const PostIssReport report = parse_post_iss_report(kPasted, "r");
  using Figures = std::map<std::string, double>;
  EXPECT_EQ(report.figures, (Figures{{"cycles", 1'234'567},
                                     {"breakdown.compute", 837'475},
                                     {"breakdown.mac", 1.5e6},
                                     {"mac_utilization", 0.125},
                                     {"memory.lrm_peak_bytes", 1536},
                                     {"traffic.ext_read_bytes", 2.5 * kMiB},
                                     {"traffic.ext_read_bytes_per_second", kGiB}}));
  EXPECT_EQ(report.hardware, (Figures{{"array.cols", 16},
                                      {"array.rows", 16},
                                      {"ddr.read_bandwidth", 64e9},
                                      {"ocm.size", 8 * kMiB}}));
  EXPECT_EQ(parse_post_iss_report(replaced(kPasted, "│", "|"), "r").figures, report.figures);
}

const std::string kWhole = R"(│ Latency (ms)      │ 1.25    │
│ MAC Utilization   │ 12.50%  │
[SDK-CLI] : TotalCycles: 1,300,000
compute      : ▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇▇ 837.475K
mac          : ▇▇▇▇▇▇▇▇ 462.525K
)";

/// As a terminal of this width shows it.
std::string wrapped(const std::string& text, int width) {
  std::string result;
  int column = 0;
  for (const char c : text) {
    const bool begins_a_character = (static_cast<unsigned char>(c) & 0xC0U) != 0x80;
    if (c == '\n') column = -1;
    if (begins_a_character && column++ == width) {
      result += '\n';
      column = 1;
    }
    result += c;
  }
  return result;
}

TEST(PostIssReport, CountsTheFusedStepsOfTheLastProgressBar) {
  const std::string log =
      "FILM 3/30:  10%|#   | 3/30 [00:01<00:09,  3.00it/s]\n"
      "FILM 28/28: 100%|\u2588\u2588| 28/28 [00:23<00:00,  1.20it/s]\nTotalCycles: 1000\n";
  const PostIssReport report = parse_post_iss_report(log, "r.txt");
  EXPECT_EQ(report.figures.at("regions"), 28);
  EXPECT_THAT(report.warnings, testing::IsEmpty());
}

TEST(PostIssReport, ReadsItWrappedOrTimeStamped) {
  const PostIssReport clean = parse_post_iss_report(kWhole, "r");
  EXPECT_EQ(clean.figures.size(), 5);
  std::vector<std::string> texts;
  for (int width = 26; width < 42; ++width) texts.push_back(wrapped(kWhole, width));
  for (const std::string stamp : {"2026-01-01 12:00:01 ", "[2026-01-01T12:00:01.5Z] INFO ", "> ",
                                  "12:00:01,123 - sdk - INFO - ", "[12:00:01]"})
    texts.push_back(replaced("\n" + kWhole, "\n", "\n" + stamp));
  for (const char* bar : {"*", "#", "="}) texts.push_back(replaced(kWhole, "▇", bar));
  for (const std::string& text : texts) {
    const PostIssReport report = parse_post_iss_report(text, "r");
    EXPECT_EQ(report.figures, clean.figures) << text;
    EXPECT_THAT(report.warnings, testing::IsEmpty()) << text;
  }
}

TEST(PostIssReport, NamesWhatItCouldNotRead) {
  EXPECT_THAT(parse_post_iss_report("FPS: 82\n3.33\n" + kWhole, "r").warnings,
              ElementsAre(Says("r:2: this number stands alone")));
  EXPECT_THAT(parse_post_iss_report(replaced(kWhole, "837.475K", "837."), "r").warnings,
              ElementsAre(Says("do not add up")));
  EXPECT_THAT(parse_post_iss_report(replaced(kWhole, "1.25", ""), "r").warnings,
              ElementsAre(Says("r:1: no value is read for 'Latency (ms)'")));
}

TEST(PostIssReport, RefusesWhatItWouldMisread) {
  const auto problem = [](const std::string& text) {
    return refusal([&] { parse_post_iss_report(text, "r"); });
  };
  EXPECT_THAT(problem("hello"), HasSubstr("not a post-ISS report"));
  EXPECT_THAT(problem(replaced(kPasted, "1,234,567", "1,23,567")),
              HasSubstr("r:11: TotalCycles: '1,23,567' is not a number"));
  EXPECT_THAT(problem(kPasted + replaced(kPasted, "567", "999")),
              HasSubstr("one report at a time"));
}

}  // namespace
}  // namespace npusim
