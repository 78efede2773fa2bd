// The commands that run many points.
#include <unistd.h>

#include <csignal>

#include "api/checking.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/shipped.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "studies/sweep/runner.hpp"
#include "studies/sweep/summary.hpp"
#include "studies/what_if.hpp"

namespace npusim::cli {
namespace {

/// Draws on a terminal only.
class ProgressBar {
 public:
  explicit ProgressBar(int64_t total) : total_(total), shown_(isatty(STDERR_FILENO) != 0) {}
  ~ProgressBar() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void step() {
    constexpr int64_t width = 30;
    const double elapsed = stopwatch_.seconds();
    if (++done_ > 1 && elapsed - drawn_at_ < 0.1) return;
    drawn_at_ = elapsed;
    if (!shown_) return;
    fmt::print(stderr, "\r[{:<{}}] {}/{}, {:.0f} s left\033[K",
               std::string(scaled(width, done_, total_), '#'), width, done_, total_,
               elapsed * ratio(total_ - done_, done_));
  }

 private:
  int64_t total_;
  bool shown_;
  int64_t done_ = 0;
  double drawn_at_ = 0;
  Stopwatch stopwatch_;
};

/// Every row is in the journal as soon as it is done, so there is nothing to save.
void say_how_to_resume(int signal) {
  constexpr std::string_view message =
      "\ninterrupted: finished points are kept, and the same command goes on from there\n";
  _exit(write(STDERR_FILENO, message.data(), message.size()) < 0 ? internal_error : 128 + signal);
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
    if (!names_a_config(path)) {
      request.workloads.push_back(name);
    } else if (!is_sweep_file(path)) {
      request.configs.push_back(name);
    } else if (&name == arguments.files.data()) {
      request = read_sweep_file(path);
    } else {
      fail("{}: a sweep file must come first", name);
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
  if (arguments.reading.batch) request.reading.batch = arguments.reading.batch;
  for (const auto list : {&TypedOptions::inputs, &TypedOptions::dimensions,
                          &TypedOptions::end_nodes, &TypedOptions::precisions})
    append(request.reading.*list, arguments.reading.*list);
  for (const std::string& text : arguments.axes) request.axes.push_back({text, "--vary"});
  add_criteria(request, arguments);
  return request;
}

std::string id_of(const SweepPlan& plan) {
  return sweep_id(plan.fingerprint(), plan.points(), plan.workloads());
}

Journal shards_of(const SweepPlan& plan, const std::vector<std::string>& paths) {
  Journal journal = merge_shards(paths);
  if (journal.id() != id_of(plan))
    fail("{}: a foreign shard, made from other inputs than these", paths[0]);
  return journal;
}

/// Beside the CSV, with the rows that an earlier run of the same sweep left in either file.
Journal journal_for(const Arguments& arguments, const SweepPlan& plan, const Shard& shard) {
  const bool keeps = !arguments.csv.empty() && !is_stream(arguments.csv);
  const std::string path = keeps ? arguments.csv + ".partial" : "";
  if (keeps && arguments.restart) std::remove(path.c_str());
  Journal journal(path, plan.keys(), id_of(plan));
  std::vector<std::pair<int64_t, std::string>> earlier;
  try {
    if (keeps && !arguments.restart && is_file(arguments.csv)) {
      read_sweep_csv(arguments.csv, [&](const SweepRow& row) {
        if (row.sweep == journal.id() && row.values.size() == plan.keys().size() &&
            !journal.has(row.point) && !is_worth_retrying(row))
          earlier.emplace_back(row.point, to_line(row));
      });
    }
  } catch (const InputError&) {
    earlier.clear();  // It is no sweep's CSV, and is replaced like any output.
  }
  for (const auto& [point, line] : earlier) {
    if (shard.holds(point)) journal.add(point, line);
  }
  journal.keep_only([&](int64_t point) { return shard.holds(point); });
  if (journal.finished() > 0)
    fmt::print(stderr, "resuming: {} of {} points are done already\n", journal.finished(),
               shard.size(plan.points()));
  return journal;
}

void study_the_best(SweepSummary& summary, const SweepPlan& plan, const Arguments& arguments,
                    const WorkerOptions& workers) {
  if (!arguments.sensitivity && !arguments.uncertainty) return;
  std::vector<Candidate> best;
  for (const int64_t design : contenders_of(summary.analysis, summary.criteria)) {
    best.push_back({summary.name_of(design), plan.config_of(design),
                    mapped(sequence<int64_t>(0, plan.workloads()), [&](int64_t i) {
                      return plan.workload_of(design * plan.workloads() + i);
                    })});
    for (Workload& workload : best.back().workloads) {
      if (!plan.rewrites()) break;
      Rewritten job = rewrite(best.back().config, workload, false);
      best.back().config = std::move(job.config);
      workload = std::move(job.workload);
    }
  }
  if (best.empty()) return;
  if (arguments.sensitivity) summary.tables.push_back(sensitivity_of(best[0], workers));
  if (!arguments.uncertainty) return;
  const Uncertainty found = uncertainty_of(best, summary.criteria, workers);
  summary.tables.push_back(found.table);
  append(summary.notes, found.notes);
}

void write_rows(const Journal& journal, const std::string& path) {
  if (path.empty()) return;
  write_files({{path, sweep_header(journal.keys()),
                [&](const auto& write) { journal.for_each_line(write); }}});
}

/// The rows go first, so that nothing that follows can lose them.
void report(const Journal& journal, const Criteria& criteria, Arguments arguments,
            const std::function<void(SweepSummary&)>& study) {
  write_rows(journal, arguments.csv);
  journal.remove();
  const bool has_standard_output = !is_standard_output(std::exchange(arguments.csv, ""));
  SweepSummary summary{journal, criteria, analyse(journal, criteria)};
  study(summary);
  write_outputs(arguments, {[&] { return has_standard_output ? to_text(summary) : ""; },
                            [&] { return to_json(summary); }, nullptr, nullptr,
                            [&] { return to_html(summary); }});
}

}  // namespace

Status sweep_command(const Arguments& arguments) {
  const SweepRequest request = request_of(arguments);
  const Criteria criteria(request);
  const Shard shard = arguments.shard.empty()
                          ? Shard{}
                          : at_place("--shard", [&] { return parse_shard(arguments.shard); });
  if (shard.count > 1 && (arguments.csv.empty() || outputs_of(arguments).size() > 1 ||
                          arguments.sensitivity || arguments.uncertainty))
    fail("--shard writes --csv and nothing else; 'gpnpu-sim merge' then reports on all shards");
  WorkerOptions workers = workers_of(arguments);
  workers.timeout = arguments.timeout;
  const SweepPlan plan(request);
  check_outputs(arguments, plan.files());
  warn_of(plan.warnings());
  // A file size limit is then an error like a full disk, and not a silent end.
  std::signal(SIGXFSZ, SIG_IGN);
  const bool merges = !arguments.shards.empty();
  Journal journal =
      merges ? shards_of(plan, arguments.shards) : journal_for(arguments, plan, shard);
  if (!merges && !arguments.csv.empty() && !is_stream(arguments.csv)) {
    std::signal(SIGINT, say_how_to_resume);
    std::signal(SIGTERM, say_how_to_resume);
  }
  {
    ProgressBar progress(shard.size(plan.points()) - journal.finished());
    run_sweep(plan, shard, workers, journal, [&] { progress.step(); });
  }
  if (shard.count == 1) {
    report(journal, criteria, arguments,
           [&](SweepSummary& summary) { study_the_best(summary, plan, arguments, workers); });
  } else {
    write_rows(journal, arguments.csv);
    journal.remove();
  }
  return done;
}

Status merge_command(const Arguments& arguments) {
  SweepRequest request;
  add_criteria(request, arguments);
  const Criteria criteria(request);
  check_outputs(arguments, {});
  report(merge_shards(arguments.files), criteria, arguments, [](SweepSummary&) {});
  return done;
}

}  // namespace npusim::cli
