// A design whose figures cannot settle its place is named, and neither wins nor loses.
#include "cli/program.hpp"
#include "explore/sweep/criteria.hpp"

namespace npusim {
namespace {

class NotCompared : public Program {
 protected:
  /// The dataflow machine leaves the second convolution to its host.
  std::string timed_in_part(int first, int second) const {
    return folder.write(fmt::format("n{}.trace", first),
                        fmt::format("gpnpu-trace 1\n"
                                    "kernel K {{outputs: same, per_output: {{alu: 3}}}}\n"
                                    "input x i8[1,16,32,32]\n"
                                    "a = Conv(x, i8[{},16,1,1])\n"
                                    "b = K(x)\n"
                                    "y = Conv(b, i8[{},16,1,1])\n"
                                    "output a\noutput y\n",
                                    first, second));
  }

  static std::vector<std::string> configs_in(const nlohmann::json& table) {
    return mapped(table,
                  [](const nlohmann::json& row) { return row["config"].get<std::string>(); });
  }

  /// The smallest design saw only a part of its period, in which nothing was missed.
  const std::string scenarios =
      "merge " + folder.write("scenarios.csv",
                              "workload,status,cycles,latency_ms,fps,area_mm2,load,missed,"
                              "missed_share,whole_period,config,point,sweep\n"
                              "s,ok,9,4,10,1,0.5,0,0,0,cut,0,v1:ab:4:1\n"
                              "s,ok,9,8,10,2,0.5,3,0.1,0,late,1,v1:ab:4:1\n"
                              "s,ok,9,5,10,3,0.5,0,0,1,whole,2,v1:ab:4:1\n"
                              "s,ok,9,6,10,4,0.5,0,0,,unsaid,3,v1:ab:4:1\n");
};

TEST_F(NotCompared, ARunOfUnderNineTenthsHasNoInterval) {
  const std::string options = " --uncertainty --json -";
  const nlohmann::json most = call("hailo8 " + timed_in_part(91, 9) + options).json();
  EXPECT_DOUBLE_EQ(most["timed_mac_share"], 0.91);
  EXPECT_TRUE(most.contains("fps_interval"));
  EXPECT_TRUE(most["uncertainty"][0]["fps_low"].is_number());
  const nlohmann::json part = call("hailo8 " + timed_in_part(89, 11) + options).json();
  EXPECT_FALSE(part.contains("fps_interval"));
  EXPECT_TRUE(part["uncertainty"][0]["fps_low"].is_null());
}

TEST_F(NotCompared, NoSweepPicksADesignOnAPartOfItsNetwork) {
  const std::string sweep = "sweep qb1 hailo8 " + timed_in_part(8, 792) + " --json -";
  for (const std::string criteria : {"", " --require 'fps>1'", " --minimize latency"}) {
    const Outcome swept = call(sweep + criteria + " --csv " + folder.path("r.csv"));
    const nlohmann::json found = swept.json();
    EXPECT_THAT(configs_in(found["best"]), ElementsAre("qb1"));
    EXPECT_THAT(configs_in(found["pareto"]), ElementsAre("qb1"));
    ASSERT_THAT(configs_in(found["not_compared"]), ElementsAre("hailo8"));
    EXPECT_GT(found["not_compared"][0]["fps"], found["best"][0]["fps"]);
    EXPECT_THAT(found["not_compared"][0].dump(), HasSubstr("only 1.00% of a network was timed"));
    EXPECT_EQ(call("merge --json - " + folder.path("r.csv") + criteria).out, swept.out);
  }
  EXPECT_THAT(configs_in(call(sweep + " --require 'fps>1e9'").json()["nearest_miss"]),
              ElementsAre("qb1"));
  EXPECT_THAT(call("sweep hailo8 jet_mlp " + timed_in_part(8, 792)).out,
              HasSubstr("No design can be picked; 1 of 1 design not compared."));
  EXPECT_THAT(call("sweep hailo8 " + timed_in_part(91, 9)).out,
              HasSubstr("Best (fastest): hailo8"));
}

TEST_F(NotCompared, AFigureThatADesignLacksIsNamed) {
  const std::string sweep = "sweep qc_u ascend310p small_cnn ";
  for (const std::string criteria :
       {"--minimize energy", "--maximize energy", "--require 'energy<1000'"}) {
    const nlohmann::json found = call(sweep + criteria + " --json -").json();
    ASSERT_THAT(configs_in(found["not_compared"]), ElementsAre("ascend310p")) << criteria;
    EXPECT_EQ(found["not_compared"][0]["reason"], "there is no energy_mj");
    for (const std::string form : {"", " --html -"})
      EXPECT_THAT(call(fmt::format("{}{}{}", sweep, criteria, form)).out,
                  AllOf(HasSubstr("Not compared: ascend310p"),
                        HasSubstr("; 1 of 2 designs not compared): qc_u")));
  }
  EXPECT_THAT(call(sweep).out, Not(HasSubstr("ot compared")));
  // A design that surely misses one constraint has been compared.
  EXPECT_THAT(call(sweep + "--minimize energy --require 'peak_macs_per_cycle<20000'").out,
              Not(HasSubstr("ot compared")));
}

TEST_F(NotCompared, ADesignWithoutAnAreaCanBeTheSmallest) {
  // They have 16,384 and 8,192 MAC units.
  EXPECT_THAT(call("sweep qc_u ascend310 small_cnn --require 'fps>1'").out,
              AllOf(HasSubstr("MAC units stand for the size"), HasSubstr("): ascend310: ")));
}

TEST_F(NotCompared, APartOfAPeriodProvesNoUpperBound) {
  for (const std::string criteria : {"--require 'missed<=0'", "--require missed=0",
                                     "--require 'missed_share<1%'", "--require 'latency<7ms'"}) {
    const nlohmann::json found = call(scenarios + " --json - " + criteria).json();
    EXPECT_THAT(configs_in(found["best"]), ElementsAre("whole")) << criteria;
    EXPECT_THAT(configs_in(found["not_compared"]), ElementsAre("cut")) << criteria;
    EXPECT_THAT(found["notes"].dump(), HasSubstr("did not see the scenario's whole period"));
  }
  const auto best = [&](const std::string& criteria) {
    return configs_in(call(scenarios + " --json - " + criteria).json()["best"]);
  };
  EXPECT_THAT(best("--minimize latency"), ElementsAre("whole"));
  EXPECT_THAT(best("--require 'missed<=0' --require 'area>3'"), ElementsAre("unsaid"));
  EXPECT_THAT(best("--require 'missed>=1'"), ElementsAre("late"));
  EXPECT_THAT(best("--require 'load<60%'"), ElementsAre("cut"));
}

TEST_F(NotCompared, AResultsOwnWordOnItsPeriodDecides) {
  SweepRequest request;
  request.constraints = {{"missed<=0", "--require"}};
  const Criteria criteria(request);
  const auto is_met_with = [&](const std::vector<Figure>& figures) {
    Result result;
    result.cycles = Cycles(1);
    result.machine.clock = Hertz(1);
    result.figures = figures;
    result.figures.push_back(datum("missed", int64_t{0}));
    return criteria.are_met_by({metrics_of(result)});
  };
  EXPECT_TRUE(is_met_with({}));
  EXPECT_TRUE(is_met_with({datum("whole_period", true)}));
  EXPECT_FALSE(is_met_with({datum("whole_period", false)}));
}

TEST_F(NotCompared, TheFirstReleasesRowsDoNotSayHowMuchAHostHad) {
  const std::string rows = folder.write("old.csv",
                                        "workload,status,cycles,fps,scope,config,point,sweep\n"
                                        "n,ok,9,90,chip only,part,0,v1:ab:2:1\n"
                                        "n,ok,9,10,,all,1,v1:ab:2:1\n");
  const nlohmann::json found = call("merge --json - " + rows).json();
  EXPECT_THAT(configs_in(found["best"]), ElementsAre("all"));
  EXPECT_THAT(configs_in(found["not_compared"]), ElementsAre("part"));
}

}  // namespace
}  // namespace npusim
