#include "explore/sweep/resume.hpp"

#include "core/errors.hpp"
#include "core/log.hpp"
#include "io/files.hpp"

namespace npusim {
namespace {

std::string id_of(const SweepPlan& plan) {
  return sweep_id(plan.fingerprint(), {plan.points(), plan.workloads(), plan.is_a_search()});
}

/// The rows of a finished CSV that the journal lacks, if that file is of the same sweep.
std::vector<SweepRow> reusable_rows(const std::string& csv, const Journal& journal) {
  std::vector<SweepRow> rows;
  std::vector<int64_t> edited;
  try {
    read_sweep_csv(csv, [&](const SweepRow& row, int64_t line) {
      if (row.sweep != journal.id() || journal.has(row.point) || is_worth_retrying(row)) return;
      if (row.check == check_of(row)) {
        rows.push_back(row);
      } else {
        edited.push_back(line);
      }
    });
  } catch (const InputError&) {
    return {};  // It is no sweep's CSV, and is replaced like any output.
  }
  warn_of_edited_rows(csv, edited, "such points run again");
  return rows;
}

/// Another release has other fingerprints, so its shards are known by what their rows say.
bool is_the_plan_by_another_release(const Journal& journal, const SweepPlan& plan) {
  bool matches = journal.keys() == plan.keys() && journal.points() == plan.points();
  journal.for_each_row([&](const SweepRow& row) {
    const int64_t design = row.point / plan.workloads();
    matches = matches && row.release != version() && row.values == plan.values_of(design) &&
              row.workload == plan.workload_name(row.point) &&
              row.config == plan.base_of(design).name;
  });
  return matches;
}

}  // namespace

bool can_resume(const std::string& csv) { return !csv.empty() && !is_stream(csv); }

Journal resumed_journal(const SweepPlan& plan, const Shard& shard, const std::string& csv,
                        bool restart) {
  const std::string path = can_resume(csv) ? csv + ".partial" : "";
  Journal journal(path, plan.layout(), id_of(plan), restart);
  const auto refuse_if_foreign = [&](int64_t point, const std::string& file) {
    if (shard.holds(point)) return;
    if (journal.finished() == 0) journal.remove();
    fail_at(file,
            "it holds finished points of other shards, which this one would throw away; name "
            "another --csv, or add --restart to drop them");
  };
  for (int64_t point = 0; point < journal.points(); ++point) {
    if (journal.has(point)) refuse_if_foreign(point, path);
  }
  if (journal.points() > plan.points_to_run())
    fail_at(path,
            "it holds {} designs, and a budget of {} would throw some away; raise that, name "
            "another --csv, or add --restart to drop them",
            journal.designs(), plan.designs_to_run());
  if (can_resume(csv) && !restart && is_file(csv)) {
    const std::vector<SweepRow> rows = reusable_rows(csv, journal);
    for (const SweepRow& row : rows) refuse_if_foreign(row.point, csv);
    for (const SweepRow& row : rows) {
      if (row.point < plan.points_to_run()) journal.add(row.point, to_line(row));
    }
  }
  if (journal.finished() > 0)
    log_notice("resuming", fmt::format("{} of {} points are done already", journal.finished(),
                                       shard.size(plan.points_to_run())));
  return journal;
}

Journal journal_of_shards(const SweepPlan& plan, const std::vector<std::string>& paths) {
  Journal journal = merge_shards(paths);
  if (journal.id() == id_of(plan)) return journal;
  if (!is_the_plan_by_another_release(journal, plan))
    fail_at(paths[0], "a foreign shard, made from other inputs than these");
  log_warnings({Diagnostic{
      "other-release",
      "the shards are from another version of gpnpu-sim, so their figures are that version's, and "
      "only the names and varied values of their inputs could be checked"}
                    .at(paths[0])});
  return journal;
}

void finish_journal(const Journal& journal, const std::string& csv) {
  if (!csv.empty())
    write_files({{csv, sweep_header(journal.layout()),
                  [&](const auto& write) { journal.for_each_line(write); }}});
  journal.remove();
}

}  // namespace npusim
