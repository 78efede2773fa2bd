#include "formats/scenario/scenario_file.hpp"

#include "support/helpers.hpp"

namespace npusim {
namespace {

Scenario scenario_of(const std::string& streams) {
  return parse_scenario("version: 1\nstreams:\n" + streams, "s.yaml");
}

TEST(ScenarioFile, ReadsStreamsWithTheirOptionsAndDefaults) {
  const Scenario scenario = scenario_of(
      "- {name: crops, workload: small_cnn, batch: 10, after: jet_mlp, count: 3, cores: [2, 0]}\n"
      "- {workload: jet_mlp, rate: 25 FPS, count: 4, phase: 10ms, deadline: 20ms, priority: -1}\n"
      "- {name: slow, workload: jet_mlp, rate: 0.0004kHz, precision: int16}");
  const Scenario::Stream& crops = scenario.streams[0];
  EXPECT_EQ(crops.workload.batch(), 10);
  EXPECT_EQ(crops.after, 1);
  EXPECT_EQ(crops.jobs_a_second(), 25 * 4 * 3);
  EXPECT_EQ(crops.deadline, 0.04);
  EXPECT_THAT(crops.cores, ElementsAre(0, 2));
  EXPECT_NEAR(scenario.streams[1].phase, 0.01, 1e-12);
  EXPECT_EQ(scenario.streams[1].priority, -1);
  EXPECT_NE(scenario.streams[1].workload.hash, scenario.streams[2].workload.hash);
  EXPECT_EQ(scenario.common_period(), 5);
  EXPECT_EQ(scenario.jobs_within(5), 125 * 16 + 2);
}

TEST(ScenarioFile, ARateMayBeAFractionWhoseCommonPeriodIsExact) {
  for (const std::string rate : {"30000/1001", "30000 / 1001 fps", "30/1.001Hz", "30/1001 kHz"}) {
    const Scenario scenario =
        scenario_of(fmt::format("- {{name: a, workload: jet_mlp, rate: {}}}\n"
                                "- {{name: b, workload: jet_mlp, rate: 100}}",
                                rate));
    EXPECT_DOUBLE_EQ(scenario.streams[0].rate, 30000.0 / 1001) << rate;
    EXPECT_NEAR(scenario.common_period(), 10.01, 1e-9) << rate;
  }
}

TEST(ScenarioFile, NamesThePlaceAndTheCauseOfARefusal) {
  const std::string good =
      "- {name: a, workload: jet_mlp, rate: 30}\n- {name: b, workload: jet_mlp, ";
  const std::pair<std::string, std::string> cases[] = {
      {"rate: 0}", "rate: '0' is outside"},
      {"rate: fast}", "rate: expected a number"},
      {"rate: '29,970'}", "rate: the comma in '29,970' is ambiguous"},
      {"rate: 30/0}", "rate: expected a number or a fraction"},
      {"rate: 30/s}", "rate: expected a number or a fraction"},
      {"rate: 30, phase: 50ms}", "phase: '50ms' is not within the stream's period of 33.33 ms"},
      {"rate: 25, phase: 40ms}", "phase: '40ms' is not within"},
      {"count: 2}", "stream 'b' needs either 'rate' or 'after', and has neither"},
      {"rate: 1, after: a}", "stream 'b' needs either 'rate' or 'after', and has both"},
      {"after: aa}", "no stream is named 'aa'"},
      {"after: b}", "the streams follow each other in a cycle, so none could start: 'b' after 'b'"},
      {"after: c}\n- {name: c, workload: jet_mlp, after: b}",
       "the streams follow each other in a cycle, so none could start: 'b' after 'c' after 'b'"},
      {"after: a, phase: 1ms}", "only a stream with a rate has a phase"},
      {"after: a, deadline: 20}", "deadline: '20' needs a unit"},
      {"after: a, count: 0}", "count: '0' is outside"},
      {"after: a, cores: 2}", "cores takes a list"},
      {"after: a, cores: [1, 1]}", "core 1 is listed twice"},
      {"after: a, batch: 0}", "--batch"},
      {"after: a, prority: 1}", "unknown key 'prority'"}};
  for (const auto& [rest, message] : cases)
    EXPECT_THAT(refusal([&, &rest = rest] { scenario_of(good + rest); }),
                HasSubstr("s.yaml:4: " + message));
  const std::pair<std::string, std::string> others[] = {
      {"", "streams takes a list"},
      {"- yolo26n", "streams takes a list"},
      {"- {rate: 1}", "s.yaml:3: 'workload' is missing"},
      {"- {workload: yolo26, rate: 1}", "neither a file nor shipped; did you mean"},
      {"- {workload: four_cameras, rate: 1}", "not a scenario or a config"},
      {"- {workload: qb_convs, rate: 1}", "a list of separate kernels"},
      {"- {workload: jet_mlp, rate: 1}\n- {workload: jet_mlp, rate: 2}", "already at s.yaml:3"},
      {"- {workload: jet_mlp, rate: 1, count: 999}\n- {name: b, workload: jet_mlp, after: jet_mlp, "
       "count: 999}",
       "more jobs than the limit"},
      {"- {workload: jet_mlp, rate: 1e6}\nhorizon: 1s", "s.yaml:4: more jobs than the limit"},
      {"- {workload: jet_mlp, rate: 1}\npolicy: fair", "s.yaml:4: policy"}};
  for (const auto& [streams, message] : others)
    EXPECT_THAT(refusal([&streams = streams] { scenario_of(streams); }), HasSubstr(message));
  EXPECT_THAT(refusal([] { parse_scenario("version: 2\nstreams: []", "s.yaml"); }),
              HasSubstr("version"));
}

}  // namespace
}  // namespace npusim
