// How a sweep goes on from rows that earlier runs left.
#pragma once

#include "explore/sweep/runner.hpp"

namespace npusim {

/// Whether rows that go to this --csv outlast an interruption.
bool can_resume(const std::string& csv);

/// The journal beside `csv`, with the shard's rows that an earlier run of the same sweep left in
/// either file. `restart` drops those.
Journal resumed_journal(const SweepPlan& plan, const Shard& shard, const std::string& csv,
                        bool restart);

/// All rows of the plan's shards. Refuses shards that were made from other inputs.
Journal journal_of_shards(const SweepPlan& plan, const std::vector<std::string>& paths);

/// Writes the rows to `csv`, unless that is "", and only then removes the journal.
void finish_journal(const Journal& journal, const std::string& csv);

}  // namespace npusim
