#include "formats/post_iss_report.hpp"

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
