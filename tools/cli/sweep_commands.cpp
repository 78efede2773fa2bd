// The commands that run many points.
#include <unistd.h>

#include <csignal>

#include "commands.hpp"
#include "core/errors.hpp"
#include "core/stopwatch.hpp"
#include "explore/sweep/resume.hpp"
#include "explore/sweep/search.hpp"
#include "explore/sweep/studies.hpp"
#include "inputs.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"

namespace npusim::cli {
namespace {

/// Draws on a terminal, and elsewhere writes a line now and then.
class ProgressBar {
 public:
  explicit ProgressBar(int64_t total) : total_(total) {}
  ~ProgressBar() { log_status(""); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  std::string tally() const { return fmt::format("points done: {}/{}", done_, total_); }

  void step() {
    constexpr int64_t width = 30;
    const double elapsed = stopwatch_.seconds();
    const auto state = [&] {
      return fmt::format("{}/{}, {:.0f} s left", done_, total_,
                         elapsed * ratio(total_ - done_, done_));
    };
    total_ = std::max(total_, ++done_);
    if (isatty(STDERR_FILENO) == 0) return log_progress([&] { return "points done: " + state(); });
    if (done_ > 1 && elapsed - drawn_at_ < 0.1) return;
    drawn_at_ = elapsed;
    log_status(
        fmt::format("[{:<{}}] {}", std::string(scaled(width, done_, total_), '#'), width, state()));
  }

 private:
  int64_t total_;

  int64_t done_ = 0;
  double drawn_at_ = 0;
  Stopwatch stopwatch_;
};

/// Every row is in the journal as soon as it is done, so there is nothing to save. A logger
/// is not safe in a signal handler, so this one line is written directly.
void say_how_to_resume(int signal) {
  constexpr std::string_view message =
      "\ninterrupted: finished points are kept, and the same command goes on from there\n";
  std::signal(SIGPIPE, SIG_IGN);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(128 + signal);
}

void add_criteria(SweepRequest& request, const Arguments& arguments) {
  for (const std::string& text : arguments.constraints)
    request.constraints.push_back({text, "--require"});
  if (!arguments.minimize.empty()) request.goal = {"minimize " + arguments.minimize, "--minimize"};
  if (!arguments.maximize.empty()) request.goal = {"maximize " + arguments.maximize, "--maximize"};
}

/// A sweep file comes first, if there is one, and the command line adds to it.
SweepRequest request_of(const Arguments& arguments) {
  SweepRequest request;
  for (const std::string& name : arguments.files) {
    const std::string path = or_shipped(or_shipped(name, name, kSweeps), name, kConfigs);
    if (!names_a_config(path) || names_a_scenario(name)) {
      request.workloads.push_back(name);
    } else if (!is_sweep_file(path)) {
      request.configs.push_back(name);
    } else if (&name == arguments.files.data()) {
      request = read_sweep_file(path);
    } else {
      fail_at(name, "a sweep file must come first");
    }
  }
  if (request.configs.empty() && !request.workloads.empty()) {
    const std::string& first = request.workloads[0];
    find_file(first, did_you_mean(first, shipped_names(kSweeps)).empty() ? kConfigs : kSweeps);
  }
  for (const std::string& text : arguments.overrides) request.overrides.push_back({text, "--set"});
  if (!arguments.fps.empty()) {
    for (const std::string& name : request.configs) check_frame_rate(arguments, load_config(name));
    request.set_frame_rate({arguments.fps, "--fps"});
  }
  request.rewrite = arguments.rewrite;
  request.reading.add(arguments.reading);
  for (const std::string& text : arguments.axes) request.axes.push_back({text, "--vary"});
  if (arguments.budget) request.budget = {*arguments.budget, "--budget"};
  if (arguments.seed) request.seed = {*arguments.seed, "--seed"};
  add_criteria(request, arguments);
  return request;
}

void refuse_margins(const Criteria& criteria, std::string_view reason) {
  for (const Criteria::Constraint& margin : criteria.margins())
    fail_at(margin.place, "a share of the members, after @, {}", reason);
}

/// A finished sweep. `summary` holds a reference to `journal`.
struct Swept {
  Swept(Journal rows, const Criteria& criteria, const MarginTest& keeps_margins,
        const Transcript& told)
      : journal(std::move(rows)),
        summary{journal, analyse(journal, criteria, keeps_margins), told.diagnostics} {}

  Journal journal;
  SweepSummary summary;
};

/// Writes the CSV before any analysis, so that a later failure cannot lose the rows.
Renderers report(Journal journal, const Criteria& criteria, const Transcript& told,
                 const Arguments& arguments, const Reruns& reruns) {
  finish_journal(journal, arguments.csv);
  const auto swept =
      std::make_shared<Swept>(std::move(journal), criteria, margin_test_of(criteria, reruns), told);
  if (arguments.sensitivity) add_sensitivity(swept->summary, reruns);
  if (arguments.uncertainty) add_uncertainty(swept->summary, reruns);
  log_diagnostics(swept->summary.untold());
  Renderers show;
  show.text = [=] { return to_text(swept->summary); };
  show.json = [=] { return to_json(swept->summary); };
  show.html = [=] { return to_html(swept->summary); };
  show.rows = [=] { return to_json_rows(swept->summary.points()); };
  return show;
}

/// Runs a sweep. Gives nothing for a shard, which only writes its rows. `before_running` is called
/// before the points run, but not when shards are merged.
std::optional<Renderers> sweep(const Arguments& arguments,
                               const std::function<void()>& before_running) {
  Transcript told;
  const SweepRequest request = request_of(arguments);
  const Criteria criteria(request);
  const Shard shard = arguments.shard.empty()
                          ? Shard{}
                          : at_place("--shard", [&] { return parse_shard(arguments.shard); });
  if (shard.count > 1 && (arguments.csv.empty() || outputs_of(arguments).size() > 1 ||
                          arguments.sensitivity || arguments.uncertainty))
    fail("--shard writes --csv and nothing else; 'gpnpu-sim merge' then reports on all shards");
  if (!arguments.uncertainty && shard.count == 1) refuse_margins(criteria, "needs --uncertainty");
  WorkerOptions workers = workers_of(arguments);
  workers.timeout = arguments.timeout;
  Reruns reruns{std::make_shared<const SweepPlan>(request), workers};
  const SweepPlan& plan = *reruns.plan;
  if (plan.is_a_search() && (shard.count > 1 || !arguments.shards.empty()))
    fail_at(shard.count > 1 ? "--shard" : "--merge",
            "a search chooses each design from those before it, so it has no shards; use -j, and "
            "'gpnpu-sim merge' to judge its CSV again");
  check_outputs(arguments, plan.files());
  log_warnings(plan.warnings());
  const bool merges = !arguments.shards.empty();
  Journal journal = merges ? journal_of_shards(plan, arguments.shards)
                           : resumed_journal(plan, shard, arguments.csv, arguments.restart);
  if (!merges) before_running();
  {
    const int64_t left = shard.size(plan.points_to_run()) - journal.finished();
    log_phase("sweeping " + counted(left, "point"));
    ProgressBar progress(left);
    workers.progress = [&] { return progress.tally(); };
    const auto on_point = [&] { progress.step(); };
    if (plan.is_a_search()) {
      reruns.searched = run_search(plan, criteria, workers, journal, on_point);
    } else {
      run_sweep(plan, shard, workers, journal, on_point);
    }
  }
  if (shard.count == 1) return report(std::move(journal), criteria, told, arguments, reruns);
  finish_journal(journal, arguments.csv);
  return std::nullopt;
}

}  // namespace

Renderers sweep_results(const Arguments& arguments) {
  if (!arguments.shard.empty()) fail("--shard is for the command line, as a shard has no summary");
  return sweep(arguments, [] {}).value();
}

Status sweep_command(const Arguments& arguments) {
  const auto results = sweep(arguments, [&] {
    if (!can_resume(arguments.csv) || !is_logged(Verbosity::notices)) return;
    std::signal(SIGINT, say_how_to_resume);
    std::signal(SIGTERM, say_how_to_resume);
  });
  if (results) write_outputs(arguments, *results);
  return done;
}

Status merge_command(const Arguments& arguments) {
  Transcript told;
  SweepRequest request;
  add_criteria(request, arguments);
  const Criteria criteria(request);
  refuse_margins(criteria,
                 "needs runs, and merge makes none; add --uncertainty to the sweep's command");
  check_outputs(arguments, {});
  write_outputs(arguments, report(merge_shards(arguments.files), criteria, told, arguments, {}));
  return done;
}

}  // namespace npusim::cli
