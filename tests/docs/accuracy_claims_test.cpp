// The README and the configs quote errors. Each must be what the generated report says, which
// another test holds to the program.
#include "accuracy/predictor.hpp"
#include "driver/simulator.hpp"
#include "explore/sampled.hpp"
#include "io/files.hpp"
#include "io/text.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

/// The cells of each line of a Markdown file's tables that begins with `start`.
std::vector<std::vector<std::string>> table_rows(const std::string& file,
                                                 const std::string& start) {
  std::vector<std::vector<std::string>> rows;
  const std::string text = read_text_file(shipped(file));
  for (const std::string_view line : split(text, '\n')) {
    if (starts_with(line, "| " + start))
      rows.push_back(mapped(split(line.substr(1), '|'),
                            [](std::string_view cell) { return std::string(trim(cell)); }));
  }
  return rows;
}

std::vector<std::string> summary_of(const std::string& suite, const std::string& column) {
  const std::vector<std::string> titles = table_rows("reports/validation.md", "Suite |").at(0);
  const size_t place = std::find(titles.begin(), titles.end(), column) - titles.begin();
  return mapped(table_rows("reports/validation.md", suite + " |"),
                [&](const auto& row) { return row.at(place); });
}

std::string whole_percent(const std::string& cell) {
  return fmt::format("{:.0f}%", std::stod(cell));
}

/// Of the suite's first kind of figure, or of the one named.
std::string reported(const std::string& suite, const std::string& column) {
  return whole_percent(summary_of(suite, column).at(0));
}

std::string readme_row(const std::string& machine) {
  return join(table_rows("README.md", "[" + machine).at(0), " | ");
}

TEST(AccuracyClaims, OfTheDram) {
  const std::string suite = "DRAM, against Ramulator | references agree";
  EXPECT_THAT(
      readme_row("DRAM"),
      AllOf(HasSubstr(summary_of(suite, "Count").at(0) + " patterns"),
            HasSubstr(fmt::format("Median {:.1f}%, 90th percentile {}, worst {}",
                                  std::stod(summary_of(suite, "Median").at(0)),
                                  reported(suite, "90th pct."), reported(suite, "Worst")))));
}

TEST(AccuracyClaims, OfOnePcieLane) {
  const std::string suite = "Hailo on one lane, other binaries | Hailo-8";
  EXPECT_THAT(readme_row("Dataflow"),
              HasSubstr(fmt::format("lane {} for Hailo-8 and {} for the 8L",
                                    reported(suite, "Median"), reported(suite + "L", "Median"))));
}

TEST(AccuracyClaims, OfTheGpnpu) {
  const std::string cycles =
      table_rows("reports/validation.md", "qc_u | yolo26n | cycles").at(0).at(5);
  double worst = 0;
  for (const std::string& cell : summary_of("GPNPU, QB datasheet", "Worst"))
    worst = std::max(worst, std::stod(cell));
  EXPECT_THAT(readme_row("GPNPU"), AllOf(HasSubstr(cycles.substr(1) + " in cycles"),
                                         HasSubstr(fmt::format("within {:.2f}%", worst))));
}

TEST(AccuracyClaims, OfTheNpu) {
  const auto precise = [](const std::string& suite, const std::string& column) {
    return fmt::format("{:.1f}%", std::stod(summary_of("NVDLA, " + suite, column).at(0)));
  };
  for (const auto& [suite, row] :
       {std::pair("layers on nv_small", "Layers on `nv_small`"),
        std::pair("layers | nv_small_256", "Layers on `nv_small_256`"),
        std::pair("layers | nv_medium_512", "Layers on `nv_medium_512`"),
        std::pair("layers | nv_medium_1024_full", "Layers on `nv_medium_1024_full`"),
        std::pair("layers | nv_large", "Layers on `nv_large`"), std::pair("networks", "Networks")})
    EXPECT_THAT(join(table_rows("docs/validation.md", row).at(0), " | "),
                HasSubstr(join({precise(suite, "Median"), precise(suite, "90th pct."),
                                precise(suite, "Worst")},
                               " | ")));
  EXPECT_THAT(readme_row("NPU"), AllOf(HasSubstr(precise("layers on nv_small", "Median")),
                                       HasSubstr(precise("layers | nv_large", "Median")),
                                       HasSubstr(precise("networks", "Worst"))));
}

TEST(AccuracyClaims, OfTheEnsemble) {
  const auto rows = table_rows("docs/validation.md", "`qc_u ");
  ASSERT_FALSE(rows.empty());
  for (const std::vector<std::string>& row : rows) {
    const std::vector<std::string_view> words =
        split(std::string_view(row[0]).substr(1, row[0].size() - 2), ' ');
    Overrides overrides;
    for (size_t i = 3; i < words.size(); i += 2) overrides.emplace_back(words[i]);
    const Sampled sampled(
        {"", load_config("qc_u", overrides), {load_workload(std::string(words[1]))}}, {});
    for (const auto& [cell, name] : {std::pair(row[1], "fps"), std::pair(row[2], "total_power")}) {
      const double own = sampled.values_of(metric_named(name))[0];
      const Interval range = sampled.interval_of(metric_named(name)).value_or(Interval{});
      EXPECT_EQ(cell, fmt::format("{:.2f} to {:.2f}", range.low / own, range.high / own)) << row[0];
    }
  }
}

TEST(AccuracyClaims, OfCalibration) {
  for (const auto& [suite, row] : {std::pair("Calibration on hidden chips", "Twenty"),
                                   std::pair("Calibration with a mechanism withheld", "Four")}) {
    std::vector<std::string> cells;
    for (const std::string kind : {" | cycles", " | power"}) {
      cells.push_back(fmt::format("{:.1f}%", std::stod(summary_of(suite + kind, "Median").at(0))));
      cells.push_back(reported(suite + kind, "In interval"));
    }
    EXPECT_THAT(join(table_rows("docs/calibration.md", row).at(0), " | "),
                HasSubstr(join(cells, " | ")));
  }
}

TEST(AccuracyClaims, OfTheMachinesWithMeasuredSilicon) {
  for (const auto& [machine, config] :
       {std::pair("Dataflow", "hailo8"), std::pair("Cube", "ascend310p")}) {
    // The fitted FPS of both chips of the machine.
    std::vector<double> errors;
    for (const auto& row : table_rows("reports/validation.md", std::string(config).substr(0, 5))) {
      if (row.at(2) == "fps" && row.at(6) == "fitted") errors.push_back(std::stod(row.at(5)));
    }
    const ErrorSummary fitted = summarize(errors);
    const std::string claim = load_config(config).accuracy;
    EXPECT_THAT(claim, HasSubstr(fmt::format("error {:.0f}% (90th percentile {:.0f}%) on the {} ",
                                             fitted.median, fitted.p90, fitted.count)));
    EXPECT_THAT(readme_row(machine),
                AllOf(HasSubstr(fmt::format("| {} ", fitted.count)),
                      HasSubstr(fmt::format("| Median {:.0f}%", fitted.median))));
    const std::string suite =
        fmt::format("{}, new families", machine == std::string("Cube") ? "Ascend" : "Hailo");
    const std::string median = reported(suite, "Median");
    const std::string tail = reported(suite, "90th pct.");
    EXPECT_THAT(claim, HasSubstr(fmt::format("error of {} (90th percentile {}), as on {} figures",
                                             median, tail, summary_of(suite, "Count").at(0))));
    EXPECT_THAT(readme_row(machine),
                HasSubstr(fmt::format("median {} and 90th percentile {}", median, tail)));
    EXPECT_THAT(join(table_rows("docs/validation.md", "**" + suite).at(0), " | "),
                HasSubstr(fmt::format("{}, {}", median, tail)));
  }
}

TEST(AccuracyClaims, OfLanguageModelsOnTheCube) {
  const double early =
      std::stod(summary_of("Ascend, language models | first token", "Median").at(0));
  EXPECT_THAT(std::string(machine_of(load_config("ascend310p")).record_on_decoders),
              HasSubstr(fmt::format("{} in decoding and {:.1f} times",
                                    reported("Ascend, language models | decoding", "Median"),
                                    100 / (100 - early))));
}

/// The signed errors, in percent, of a config's FPS figures of one use.
std::vector<double> fps_errors(const std::string& config, const std::string& use) {
  std::vector<double> errors;
  for (const auto& row : table_rows("reports/validation.md", config + " |")) {
    if (row.at(2) == "fps" && row.at(6) == use) errors.push_back(std::stod(row.at(5)));
  }
  return errors;
}

TEST(AccuracyClaims, OfEachHailoConfigAreOfItsOwnLink) {
  for (const std::string chip : {"hailo8", "hailo8l"}) {
    const ErrorSummary one_lane = summarize(fps_errors(chip + "_pi5", "fitted"));
    EXPECT_THAT(load_config(chip + "_pi5").accuracy,
                HasSubstr(fmt::format("error {:.0f}% (worst {:.0f}%) on {} figures",
                                      one_lane.median, one_lane.worst, one_lane.count)));
    EXPECT_THAT(load_config(chip).accuracy,
                HasSubstr(fmt::format("one lane, errors reach {:.0f}%", one_lane.worst)));
  }
  const ErrorSummary fitted = summarize(fps_errors("hailo8l", "fitted"));
  EXPECT_THAT(load_config("hailo8l").accuracy,
              HasSubstr(fmt::format("error {:.0f}% (90th percentile {:.0f}%) on the {} ",
                                    fitted.median, fitted.p90, fitted.count)));
  EXPECT_THAT(load_config("hailo8l_m2").accuracy,
              AllOf(HasSubstr(fmt::format("{:.0f}% on four", fitted.median)),
                    HasSubstr(fmt::format("{:.0f}% on one",
                                          summarize(fps_errors("hailo8l_pi5", "fitted")).median))));
}

TEST(AccuracyClaims, HailosSpreadIsThatOfItsFiguresOnFourLanes) {
  std::vector<double> errors = fps_errors("hailo8", "fitted");
  append(errors, fps_errors("hailo8l", "fitted"));
  const auto ratios = mapped(errors, [](double error) { return 100 / (100 + error); });
  const Interval spread = load_config("hailo8").spread.value_or(Interval{});
  EXPECT_NEAR(spread.low, quantile_of(ratios, 0.1), 0.01);
  EXPECT_NEAR(spread.high, quantile_of(ratios, 0.9), 0.01);
}

TEST(AccuracyClaims, OfHls4ml) {
  double largest = 0;
  for (const std::string& median : summary_of("hls4ml layers", "Median"))
    largest = std::max(largest, std::stod(median));
  const std::string claim = fmt::format("under {}%", std::ceil(largest));
  EXPECT_THAT(load_config("hls4ml").accuracy, HasSubstr(claim));
  EXPECT_THAT(readme_row("FPGA"), HasSubstr(claim));
}

}  // namespace
}  // namespace npusim
