#include "support/laws.hpp"

#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

/// Times are in microseconds. A region's launch takes 100 of them, and all else next to nothing, so
/// the workload `N.trace`, with N regions, takes N hundred.
class Scheduling : public testing::Test {
 protected:
  Scheduling() {
    for (const int regions : {1, 2, 3, 5}) {
      std::string lines = "gpnpu-trace 1\ninput t0 i8[1,4,4,4]\n";
      for (int i = 0; i < regions; ++i)
        lines += fmt::format("t{} = Conv(t{}, f32[4,4,1,1])\n", i + 1, i);
      folder.write(fmt::format("{}.trace", regions), fmt::format("{}output t{}\n", lines, regions));
    }
  }

  Result run_text(const std::string& text, const Config& config) const {
    Harness::Options options;
    options.checks_protocol = true;
    Harness harness(options);
    return run(config, parse_scenario(text, folder.path("scenario.yaml")), harness);
  }

  Result schedule(const std::vector<std::string>& streams, const std::string& head = "",
                  std::vector<std::string> overrides = {}) const {
    append(overrides, {"clock=1GHz", "cost.launch=100000", "compiler.fusion=false"});
    return run_text(head + "\nstreams:\n- {" + join(streams, "}\n- {") + "}",
                    default_config("gpnpu", overrides));
  }

  static const Table& stints_of(const Result& result) { return result.tables.at(0); }

  /// "a 0-3" for each stint, in hundreds of microseconds, with "@1" on a core other than 0.
  static std::string drawn(const Result& result) {
    const Table& table = stints_of(result);
    return join(mapped(sequence<size_t>(0, table.rows.size()),
                       [&](size_t row) {
                         const auto time = [&](const char* column) {
                           return std::llround(10 * std::get<double>(table.at(row, column)));
                         };
                         const int64_t core = std::get<int64_t>(table.at(row, "core"));
                         return fmt::format("{} {}-{}{}",
                                            std::get<std::string>(table.at(row, "stream")),
                                            time("start_ms"), time("end_ms"),
                                            core > 0 ? fmt::format("@{}", core) : "");
                       }),
                ", ");
  }

  static double of_stream(const Result& result, size_t stream, const char* column) {
    return number_in(result.layers.at(stream, column)).value_or(std::nan(""));
  }

  /// All three wait when `slow` ends. `urgent` has the priority, and `tight` the deadline.
  const std::vector<std::string> contest{
      "name: slow, workload: 5.trace, rate: 500",
      "name: early, workload: 1.trace, rate: 500, phase: 50us",
      "name: tight, workload: 2.trace, rate: 500, phase: 150us, deadline: 600us",
      "name: urgent, workload: 3.trace, rate: 500, phase: 250us, priority: 1"};
  ScratchFolder folder;
};

TEST_F(Scheduling, EachPolicyOrdersTheWaitingJobs) {
  EXPECT_EQ(drawn(schedule(contest)), "slow 0-5, urgent 5-8, early 8-9, tight 9-11");
  EXPECT_EQ(drawn(schedule(contest, "policy: deadline")),
            "slow 0-5, tight 5-7, early 7-8, urgent 8-11");
  EXPECT_EQ(drawn(schedule(contest, "policy: arrival")),
            "slow 0-5, early 5-6, tight 6-8, urgent 8-11");
  EXPECT_EQ(schedule(contest).number("missed"), 1);
  EXPECT_EQ(schedule(contest, "policy: deadline").number("missed"), 0);
  EXPECT_NEAR(schedule(contest).number("load"), 11.0 / 20, 0.005);
}

TEST_F(Scheduling, PreemptionWaitsForTheRegionsEndAndSavesItsTensor) {
  const Result result = schedule(contest, "preempt: true");
  EXPECT_EQ(drawn(result), "slow 0-3, urgent 3-6, slow 6-8, early 8-9, tight 9-11");
  EXPECT_EQ(of_stream(result, 0, "preemptions"), 1);
  // The one live tensor has 64 bytes.
  EXPECT_EQ(result.ext_write - schedule(contest).ext_write, Bytes(64));
  EXPECT_EQ(drawn(schedule(contest, "policy: deadline\npreempt: true")),
            "slow 0-2, tight 2-4, slow 4-7, early 7-8, urgent 8-11");
  EXPECT_EQ(drawn(schedule(contest, "policy: arrival\npreempt: true")),
            drawn(schedule(contest, "policy: arrival")));
}

TEST_F(Scheduling, AChainsLatencyAndDeadlineRunFromItsFirstArrival) {
  const Result result = schedule({"name: c, workload: 1.trace, after: b, deadline: 1ms",
                                  "name: a, workload: 2.trace, rate: 250, count: 2, priority: 2",
                                  "name: b, workload: 1.trace, after: a, count: 2, priority: 1"});
  EXPECT_EQ(drawn(result),
            "a 0-2, a 2-4, b 4-5, b 5-6, b 6-7, b 7-8, c 8-9, c 9-10, c 10-11, c 11-12");
  EXPECT_NEAR(of_stream(result, 0, "mean_latency_ms"), 1.05, 0.01);
  EXPECT_NEAR(of_stream(result, 0, "worst_latency_ms"), 1.2, 0.01);
  // The second ends just after 1 ms.
  EXPECT_EQ(of_stream(result, 0, "missed"), 3);
  EXPECT_EQ(of_stream(result, 2, "deadline_ms"), 4);
}

TEST_F(Scheduling, JobsTakeFreeCoresUnlessTheyAreBound) {
  EXPECT_EQ(drawn(schedule({"name: a, workload: 2.trace, rate: 1000, count: 3"}, "", {"cores=2"})),
            "a 0-2, a 0-2@1, a 2-4");
  const Result bound = schedule({"name: a, workload: 3.trace, rate: 1000, count: 4, cores: [1]",
                                 "name: b, workload: 1.trace, rate: 1000"},
                                "", {"cores=2"});
  EXPECT_EQ(drawn(bound), "a 0-3@1, b 0-1, a 3-6@1, a 6-9@1, a 9-12@1");
  EXPECT_NEAR(bound.number("load"), 0.65, 0.005);
  EXPECT_NEAR(bound.number("busiest_load"), 1.2, 0.01);
  EXPECT_THAT(bound.notes[0], HasSubstr("overload"));
}

TEST_F(Scheduling, WorkThatCrossesThePeriodsEndDelaysTheNextPeriod) {
  const Result result = schedule({"name: a, workload: 2.trace, rate: 1000",
                                  "name: b, workload: 3.trace, rate: 1000, phase: 900us"});
  EXPECT_EQ(drawn(result), "a 0-2, b 9-12, a 12-14, b 19-22, a 22-24, b 29-32");
  EXPECT_NEAR(of_stream(result, 0, "worst_latency_ms"), 0.4, 0.01);
  EXPECT_EQ(result.number("horizon_ms"), 3);
}

TEST_F(Scheduling, AnOverloadIsAResultWhateverItsDeadlines) {
  const Result shielded = schedule({"name: a, workload: 3.trace, rate: 1000, priority: 1",
                                    "name: b, workload: 5.trace, rate: 2000"},
                                   "preempt: true");
  EXPECT_NEAR(shielded.number("load"), 1.3, 0.01);
  EXPECT_NEAR(shielded.fps, 3000 / 1.3, 20);
  EXPECT_EQ(of_stream(shielded, 0, "missed"), 0);
  EXPECT_GT(of_stream(shielded, 1, "missed"), 0);
  const Result patient = schedule({"name: a, workload: 5.trace, rate: 2100, deadline: 10s"});
  EXPECT_GT(patient.number("missed"), 0);
  EXPECT_THAT(patient.notes[0], HasSubstr("unfinished at the horizon"));
  EXPECT_NEAR(schedule({"name: a, workload: 5.trace, rate: 1e9"}).number("load"), 5e5, 5e3);
}

TEST_F(Scheduling, StreamsOverloadTheCoresThatTheyShare) {
  const Result three = schedule({"name: a, workload: 5.trace, rate: 3600, cores: [0, 1]",
                                 "name: b, workload: 5.trace, rate: 3600, cores: [1, 2]"},
                                "", {"cores=4"});
  EXPECT_NEAR(three.number("busiest_load"), 2 * 1.8 / 3, 0.01);
  EXPECT_GT(three.number("missed"), 0);

  const Config config = load_config("qc_u", {"cores=4", "multicore.mode=split"});
  const Result team = run_text(
      "streams: [{name: a, workload: resnet18, rate: 1000}, "
      "{name: b, workload: resnet18, rate: 1000, cores: [0]}]",
      config);
  EXPECT_NEAR(team.number("busiest_load"),
              of_stream(team, 0, "busy_ms") + of_stream(team, 1, "busy_ms"), 1e-6);
}

TEST_F(Scheduling, AnOverloadOfOneCoreLeavesTheOthersPowerAlone) {
  const auto power = [&](const char* rate) {
    return schedule({"name: a, workload: 5.trace, rate: 1000, cores: [0]",
                     fmt::format("name: b, workload: 5.trace, cores: [1], rate: {}", rate)},
                    "", {"cores=2"})
        .number("power.total_mw");
  };
  EXPECT_NEAR(power("8000") / power("2000"), 1, 0.001);
}

TEST_F(Scheduling, JobsThatOutlastTheirPeriodOnManyCoresAreNoOverload) {
  const Result result =
      schedule({"name: a, workload: 5.trace, rate: 25000, deadline: 1ms"}, "", {"cores=16"});
  EXPECT_NEAR(result.number("load"), 12.5 / 16, 0.01);
  EXPECT_EQ(result.number("missed"), 0);
  EXPECT_THAT(result.notes[0], HasSubstr("as it found it"));
}

TEST_F(Scheduling, TheDdrCanBeTheOverload) {
  // A job reads 61 MB, so the DDR has time for about 65 a second.
  const Config config = load_config("qc_u", {"cores=8", "ddr.read_bandwidth=4GB/s"});
  const Result result = run_text("streams: [{workload: alexnet, rate: 70, deadline: 1s}]", config);
  EXPECT_LT(result.number("core_load"), 1);
  EXPECT_NEAR(result.number("load"), 70 / result.fps, 1e-9);
  EXPECT_NEAR(result.fps, 4e9 / of_stream(result, 0, "ddr_bytes_per_job"), 3);
  EXPECT_GT(result.number("missed"), 0);
  EXPECT_LE(result.number("ddr_use"), 1 + 1e-9);
}

TEST_F(Scheduling, AHugeCommonPeriodGetsAStatedHorizonAndTheExactLoad) {
  const std::vector<std::string> streams{"name: a, workload: 1.trace, rate: 1009.37",
                                         "name: b, workload: 5.trace, rate: 0.013, phase: 60s"};
  const Result result = schedule(streams);
  EXPECT_LE(result.number("jobs"), 2000);
  EXPECT_THAT(result.notes[0], HasSubstr("common period of 1000 s would take long"));
  EXPECT_NEAR(result.number("load"), 0.101, 0.001);
  // The slow stream is brought into the horizon, and so meets the other.
  EXPECT_NEAR(of_stream(result, 1, "worst_latency_ms"), 0.6, 0.01);
  EXPECT_EQ(of_stream(schedule({streams[0]}, "horizon: 10ms"), 0, "jobs"), 11);
  EXPECT_THAT(refusal([&] { schedule(streams, "horizon: 10ms"); }),
              HasSubstr("stream 'b' first arrives after the horizon"));
}

TEST_F(Scheduling, OneStreamIsItsSingleRunAtThatRate) {
  for (const std::vector<std::string>& overrides : std::vector<std::vector<std::string>>{
           {}, {"compiler.resident_weights=true"}, {"cores=4", "multicore.mode=split"}}) {
    const Config config = load_config("qc_u", overrides);
    const Result single = run(with_overrides(config, {"power.fps=200"}), load_workload("yolo26n"));
    const Result result = run_text("streams: [{workload: yolo26n, rate: 100, count: 2}]", config);
    EXPECT_NEAR(result.number("load"), 200 * single.latency_seconds(), 1e-4);
    EXPECT_EQ(result.ext_read, single.ext_read * 2);
    EXPECT_NEAR(result.number("power.total_mw") / single.number("power.racing_total_mw"), 1, 1e-4);
    EXPECT_NEAR(result.mac_utilization(), result.number("load") * single.mac_utilization(), 1e-4);
  }
}

TEST_F(Scheduling, OneStreamSleepsAndPeaksAsItsSingleRunDoes) {
  for (const std::string idle : {"clock_gated", "retention", "off"}) {
    // At a fixed voltage a single run gains nothing by slowing down.
    const Config config = load_config("qc_u", {"technology.voltage=0.7V", "power.idle=" + idle});
    const Result single = run(with_overrides(config, {"power.fps=100"}), load_workload("yolo26n"));
    const Result result = run_text("streams: [{workload: yolo26n, rate: 100}]", config);
    EXPECT_NEAR(of_stream(result, 0, "worst_latency_ms"), single.number("power.latency_ms"), 1e-5)
        << idle;
    EXPECT_NEAR(result.number("power.total_mw") / single.number("power.total_mw"), 1, 1e-4) << idle;
    EXPECT_NEAR(result.number("power.peak_mw") / single.number("power.peak_mw"), 1, 0.01) << idle;
  }
}

TEST_F(Scheduling, FramesAtASetRateComeOneAtATimeToSeveralCores) {
  const Config config = load_config("qc_u", {"cores=8", "power.pace=race", "power.idle=off"});
  const Result single = run(with_overrides(config, {"power.fps=30"}), load_workload("yolo26n"));
  const Result result = run_text("streams: [{workload: yolo26n, rate: 30}]", config);
  EXPECT_NEAR(result.number("power.total_mw") / single.number("power.total_mw"), 1, 1e-3);
  EXPECT_NEAR(result.number("power.peak_mw") / single.number("power.peak_mw"), 1, 0.01);
}

TEST_F(Scheduling, ACoreThatNeverHasTimeToSleepDrawsAsIfAwake) {
  const auto power_with = [&](const std::vector<std::string>& overrides) {
    return run_text("streams: [{workload: yolo26n, rate: 30}]", load_config("qc_u", overrides))
        .number("power.total_mw");
  };
  EXPECT_NEAR(power_with({"power.idle=off", "power.wake_time=40ms"}) / power_with({}), 1, 1e-3);
}

TEST_F(Scheduling, ACoreWakesOnlyAfterAPauseThatIsLongerThanTheWaking) {
  const auto drawn_with = [&](const char* phase) {
    return drawn(schedule({"name: a, workload: 2.trace, rate: 100",
                           fmt::format("name: b, workload: 1.trace, rate: 100, phase: {}", phase)},
                          "", {"power.idle=retention", "power.wake_time=300us"}));
  };
  EXPECT_EQ(drawn_with("0ms"), "a 0-5, b 5-6");
  EXPECT_EQ(drawn_with("0.7ms"), "a 0-5, b 7-8");
  EXPECT_EQ(drawn_with("0.9ms"), "a 0-5, b 9-13");
}

TEST_F(Scheduling, ACoreThatWasOffFetchesItsResidentWeightsAgain) {
  const auto lost_with = [&](const std::string& idle, int count) {
    return run_text(fmt::format("streams: [{{workload: small_cnn, rate: 10, count: {}}}]", count),
                    load_config("qc_u", {"compiler.resident_weights=true", "power.idle=" + idle}))
        .number("lost_weight_bytes");
  };
  EXPECT_EQ(lost_with("retention", 1), 0);
  EXPECT_GT(lost_with("off", 1), 0);
  // It does not sleep between jobs that arrive together.
  EXPECT_EQ(lost_with("off", 3), lost_with("off", 1));
}

TEST_F(Scheduling, TheStreamsAndTheTimeBetweenJobsDrawAllThePower) {
  const Result result = run_text(
      "streams: [{name: a, workload: resnet18, rate: 100}, {name: b, workload: yolo26n, rate: 20}]",
      load_config("qc_u", {"cores=2", "power.idle=retention"}));
  EXPECT_NEAR(of_stream(result, 0, "power_mw") + of_stream(result, 1, "power_mw") +
                  result.number("power.between_jobs_mw"),
              result.number("power.total_mw"), 1e-6);
  EXPECT_NEAR(of_stream(result, 1, "energy_mj") * 20, of_stream(result, 1, "power_mw"), 1e-9);
  EXPECT_NEAR(result.millijoules.total().sum() / result.millijoules.seconds() /
                  result.number("power.total_mw"),
              1, 1e-3);
  // Both cores work at once when the streams arrive.
  EXPECT_GT(result.number("power.peak_mw"), 5 * result.number("power.total_mw"));
}

TEST_F(Scheduling, WeightsThatDidNotStayAreFetchedAgain) {
  // Each has 1 MiB of weights.
  for (const int rows : {1, 2})
    folder.write(
        fmt::format("w{}.trace", rows),
        fmt::format("gpnpu-trace 1\ninput x i8[{},1024]\ny = MatMul(x, f32[1024,1024])\noutput y\n",
                    rows));
  const auto reads_of_a_job = [&](const char* ocm, const char* second) {
    const Result result = run_text(
        fmt::format("streams: [{{name: a, workload: w1.trace, rate: 10}}, {{name: b, workload: {}, "
                    "rate: 10}}]",
                    second),
        load_config("qc_u", {"compiler.resident_weights=true", "ddr.read_bandwidth=1GB/s", ocm}));
    const double slowdown = of_stream(result, 0, "busy_ms") - of_stream(result, 0, "alone_ms");
    return std::pair(result.ext_read.real() / result.number("jobs") / kMiB, slowdown);
  };
  const auto near = [](double value) { return testing::DoubleNear(value, 0.06); };
  EXPECT_THAT(reads_of_a_job("ocm.size=4MiB", "w2.trace"), testing::Pair(near(0), near(0)));
  EXPECT_THAT(reads_of_a_job("ocm.size=2MiB", "w1.trace"), testing::Pair(near(0), near(0)));
  EXPECT_THAT(reads_of_a_job("ocm.size=2MiB", "w2.trace"), testing::Pair(near(1), near(1.03)));
}

TEST_F(Scheduling, NetworksThatSettleOnCoresOfTheirOwnDrawWhatTheyDoWhenBoundThere) {
  const Config config = load_config("qc_u", {"cores=2", "compiler.resident_weights=true"});
  const auto dram_power = [&](const char* first, const char* second) {
    return run_text(fmt::format("streams: [{{name: a, workload: resnet18, rate: 100, cores: {}}}, "
                                "{{name: b, workload: resnet18, batch: 2, rate: 100, cores: {}}}]",
                                first, second),
                    config)
        .number("power.dram_mw");
  };
  EXPECT_NEAR(dram_power("[0, 1]", "[0, 1]"), dram_power("[0]", "[1]"), 1e-6);
}

TEST_F(Scheduling, CoresContendForOneDdr) {
  const Config config = load_config("qc_u", {"cores=2", "ddr.read_bandwidth=4GB/s"});
  const auto slowdown = [&](const char* phase) {
    const Result result =
        run_text(fmt::format("streams: [{{name: a, workload: alexnet, rate: 10}}, {{name: b, "
                             "workload: alexnet, rate: 10, phase: {}}}]",
                             phase),
                 config);
    return of_stream(result, 0, "busy_ms") / of_stream(result, 0, "alone_ms");
  };
  EXPECT_NEAR(slowdown("0"), 2, 0.05);
  EXPECT_NEAR(slowdown("50ms"), 1, 0.001);
}

TEST_F(Scheduling, LawsHoldForRandomScenariosOnRandomChips) {
  double preemptions = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int64_t cores = dice.between(1, 4);
    std::vector<std::string> chip = random_gpnpu(seed);
    append(chip, {fmt::format("cores={}", cores),
                  dice.pick<std::string>({"multicore.mode=frames", "multicore.mode=split"}),
                  fmt::format("compiler.resident_weights={}", dice.chance(40)),
                  dice.chance(15) ? "ddr.device=lpddr4_3200" : "ddr.device=flat"});
    const Config config = default_config("gpnpu", chip);
    Scenario scenario;
    scenario.policy = dice.chance(50) ? Scenario::Policy::priority : Scenario::Policy::deadline;
    scenario.preempts = dice.chance(80);
    for (int i = 0; i < 3; ++i) {
      Scenario::Stream& stream = scenario.streams.emplace_back();
      stream.name = std::to_string(i);
      stream.workload = random_network(3 * seed + i);
      stream.workload.hash = stream.name;
      stream.rate = i > 0 ? scenario.streams[0].rate * real(dice.between(1, 3))
                          : std::ceil(0.5 / run(config, stream.workload).latency_seconds());
      stream.phase = ratio(dice.between(0, 99), 100) / stream.rate;
      stream.deadline = 1 / stream.rate;
      stream.priority = i;
      if (dice.chance(30)) stream.cores = sequence<int64_t>(dice.between(0, cores - 1), cores);
    }
    scenario.horizon = 2 / scenario.streams[0].rate;
    Harness harness;
    const Result result = run(config, scenario, harness);
    EXPECT_EQ(result.number("jobs"), scenario.jobs_within(*scenario.horizon));
    EXPECT_LE(result.mac_utilization(), 1);
    std::vector<double> free_at(cores);
    double busy = 0;
    const Table& stints = stints_of(result);
    for (size_t row = 0; row < stints.rows.size(); ++row) {
      const auto time = [&](const char* column) {
        return std::get<double>(stints.at(row, column));
      };
      const int64_t core = std::get<int64_t>(stints.at(row, "core"));
      const auto& allowed =
          scenario.streams[std::stoi(std::get<std::string>(stints.at(row, "stream")))].cores;
      EXPECT_TRUE(allowed.empty() || contains(allowed, core));
      EXPECT_GE(time("start_ms"), std::max(time("ready_ms"), free_at[core]));
      free_at[core] = time("end_ms");
      busy += time("end_ms") - time("start_ms");
    }
    // The cores' own ledgers agree with the scheduler on when they had a job, except that a team
    // is held until its last core has saved its tensors.
    const Cycles working = (result.cycles - result.category("idle")) * cores;
    EXPECT_NEAR(1e3 * seconds(working, result.machine.clock) / busy, 0.951, 0.05);
    for (size_t i = 0; i < 3; ++i) preemptions += of_stream(result, i, "preemptions");
    Harness again;
    if (seed % 8 == 0) {
      EXPECT_EQ(to_json(run(config, scenario, again)), to_json(result));
    }
  }
  EXPECT_GT(preemptions, 20);
}

}  // namespace
}  // namespace npusim::gpnpu
