#include "scheduling/scenario_tokens.hpp"

#include "workloads/generative/generation.hpp"

namespace npusim {

void add_tokens(Result& result, const CompiledScenario& scenario, const Schedule& schedule,
                const std::vector<double>& jobs_done) {
  const auto tokens_of_a_job = [](const Scenario::Stream& stream) {
    const auto& asked = stream.workload.generation;
    return asked ? real(asked->batch * asked->generate) : 0;
  };
  if (!any_of(scenario.source.streams, tokens_of_a_job)) return;
  Table& streams = result.layers;
  double longest_wait = 0;
  double least_rate = HUGE_VAL;
  append(streams.columns,
         {{"ttft_ms", "First token, ms", Style::number},
          {"tokens_per_s", "Tokens/s while decoding", Style::number},
          {"delivered_tokens_per_s", "Tokens/s over all the time", Style::number}});
  streams.folds_at = "ttft_ms";
  for (size_t i = 0; i < streams.rows.size(); ++i) {
    streams.rows[i].resize(streams.columns.size());
    const double tokens = tokens_of_a_job(scenario.source.streams[i]);
    if (tokens == 0) continue;
    double jobs = 0;
    double waiting = 0;
    double decoding = 0;
    for (const ScheduledJob& job : schedule.jobs) {
      if (job.stream != i) continue;
      ++jobs;
      waiting += seconds(job.first_token - job.origin, scenario.chip.clock);
      decoding += seconds(job.end() - job.first_token, scenario.chip.clock);
    }
    streams.at(i, "ttft_ms") = 1e3 * waiting / jobs;
    streams.at(i, "tokens_per_s") = tokens * jobs / decoding;
    streams.at(i, "delivered_tokens_per_s") = tokens * jobs_done[i];
    longest_wait = std::max(longest_wait, streams.number(i, "ttft_ms"));
    least_rate = std::min(least_rate, streams.number(i, "tokens_per_s"));
  }
  append(result.figures,
         {datum("llm.ttft_ms", longest_wait), datum("llm.tokens_per_s", least_rate)});
}

}  // namespace npusim
