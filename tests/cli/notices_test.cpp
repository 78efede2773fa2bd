// What standard error warns of or notes is in a command's results too.
#include "cli/program.hpp"
#include "driver/simulator.hpp"
#include "explore/sweep/journal.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

class Notices : public Program {
 protected:
  static int64_t times_in(const std::string& text, const std::string& part) {
    int64_t times = 0;
    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
      ++times;
    return times;
  }

  /// The "KIND SEVERITY" of each of a result's diagnostics.
  static std::vector<std::string> kinds_in(const Outcome& outcome) {
    return mapped(outcome.json().at("diagnostics"), [](const nlohmann::json& one) {
      return one["kind"].get<std::string>() + ' ' + one["severity"].get<std::string>();
    });
  }

  std::vector<SweepRow> rows_in(const std::string& file) const {
    std::vector<SweepRow> rows;
    read_sweep_csv(folder.path(file), [&](const SweepRow& row, int64_t) { rows.push_back(row); });
    return rows;
  }

  const std::string message = "no operator matches";
  const std::string unused =
      " --kernels " + folder.write("k.yaml", "kernels:\n  Rleu: {per_output: {alu: 5}}\n");
  const std::string csv = " --csv " + folder.path("r.csv");
};

TEST_F(Notices, EachCommandPrintsOneOnceAndHasItInItsJson) {
  for (const std::string command :
       {"qc_u jet_mlp", "hailo8 jet_mlp --rewrite", "info jet_mlp", "check hailo8 jet_mlp",
        "check qc_u jet_mlp", "sweep qc_u qb1 jet_mlp --vary cores=1,2",
        "compare qc_u yolo26n reports/qc_u_yolo26n.txt"}) {
    const Outcome plain = call(command + unused);
    EXPECT_EQ(times_in(plain.out + plain.err, message), 1) << command;
    const Outcome quiet = call(command + unused + " --quiet --json -");
    EXPECT_THAT(kinds_in(quiet), ElementsAre("kernel-unused notice")) << command;
    EXPECT_THAT(quiet.json()["diagnostics"][0].dump(), HasSubstr("Rleu"));
    EXPECT_THAT(kinds_in(call(command + " --json -")), testing::IsEmpty()) << command;
  }
}

TEST_F(Notices, APageHasItOnce) {
  for (const std::string command : {"qc_u jet_mlp", "sweep qc_u jet_mlp --vary cores=1,2"})
    EXPECT_EQ(times_in(call(command + unused + " --html -").out, message), 1) << command;
}

TEST_F(Notices, EachStreamHasItsOwn) {
  const std::string scenario =
      folder.write("s.yaml",
                   "streams:\n- {name: a, workload: jet_mlp, rate: 100}\n"
                   "- {name: b, workload: jet_mlp, rate: 100, kernels: k.yaml}\n");
  for (const std::string command : {"qc_u ", "sweep qc_u "}) {
    const Outcome outcome = call(command + scenario + " --json -");
    EXPECT_EQ(times_in(outcome.err, message), 1) << command;
    ASSERT_THAT(kinds_in(outcome), ElementsAre("kernel-unused notice")) << command;
    EXPECT_EQ(outcome.json()["diagnostics"][0]["place"], "stream 'b': jet_mlp: --kernels");
  }
}

TEST_F(Notices, EveryRowHasItAndAMergeGivesItBack) {
  const Outcome swept =
      call("sweep qc_u resnet18 --vary array.lrm=64,4KiB --json -" + unused + csv);
  const std::vector<SweepRow> rows = rows_in("r.csv");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].failure, "cannot-run");
  for (const SweepRow& row : rows) {
    EXPECT_THAT(row.warning, HasSubstr("note: resnet18: --kernels: " + message));
    EXPECT_EQ(row.all_diagnostics().at(0).kind, "kernel-unused");
  }
  const Outcome merged = call("merge --json - " + folder.path("r.csv"));
  EXPECT_EQ(merged.out, swept.out);
  EXPECT_EQ(merged.err, swept.err);
}

TEST_F(Notices, AResumedSweepKeepsNoRowThatLacksOne) {
  const std::string sweep = "sweep qc_u jet_mlp --vary cores=1,2 --json -" + csv;
  call(sweep);
  const Outcome first = call(sweep + unused);
  EXPECT_THAT(rows_in("r.csv").at(1).warning, HasSubstr(message));
  const Outcome resumed = call(sweep + unused);
  EXPECT_THAT(resumed.err, HasSubstr("2 of 2 points are done"));
  EXPECT_EQ(resumed.out, first.out);
}

TEST_F(Notices, ASweepsOwnWarningsAndThoseOfItsPointsAreInItsJson) {
  const std::string sweep =
      "sweep hls4ml jet_mlp --set hls.strategy=resource --set hls.reuse_factor=2 --vary "
      "hls.reuse_factor=3,4 --json -";
  const Outcome outcome = call(sweep + csv);
  EXPECT_EQ(kinds_in(outcome).at(0), "setting-unused warning");
  EXPECT_THAT(outcome.json()["warnings"].dump(), HasSubstr("ReuseFactor 3 is invalid"));
  const std::string edited = replaced(folder.read("r.csv"), ",hls4ml,1,", ",mine,1,");
  EXPECT_EQ(kinds_in(call("merge --json - " + folder.write("e.csv", edited))).at(0),
            "edited-row warning");
}

TEST_F(Notices, AReadersWarningStaysAWarning) {
  Workload workload = load_workload("jet_mlp");
  workload.notices = {Diagnostic{"doubt", "say \"which\", \\ \xc3\xa9"}.as_warning(),
                      {"fact", "b"}};
  const Result result = run(load_config("qc_u"), workload);
  EXPECT_THAT(result.warnings, testing::IsEmpty());
  EXPECT_EQ(nlohmann::json::parse(to_json(result))["warnings"],
            nlohmann::json::array({"jet_mlp: " + workload.notices[0].message}));

  SweepRow row{{}, "jet_mlp", "failed"};
  row.sweep = sweep_id("ab", {1, 1});
  row.set_diagnostics(result.diagnostics());
  const auto columns = SweepColumns::of_header(sweep_header({})).value();
  const std::vector<Diagnostic> read = columns.parse(to_line(row)).value().all_diagnostics();
  EXPECT_EQ(read, result.diagnostics());
  EXPECT_THAT(warnings_among(read), ElementsAre(Says("which")));
}

TEST_F(Notices, ARowWhoseJsonWasCutShortKeepsItsWords) {
  SweepRow row;
  row.warning = "too wide";
  for (const char* cell : {"[{\"kind\":", "[3]", "[{}]", "7", ""}) {
    row.diagnostics = cell;
    EXPECT_THAT(row.all_diagnostics(), ElementsAre(Says("too wide"))) << cell;
  }
}

}  // namespace
}  // namespace npusim
