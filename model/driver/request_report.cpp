#include "driver/request_report.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The cost of one step, or of several together.
struct StepCost {
  CycleCounts breakdown;
  Bytes ext_read;
  std::optional<double> millijoules;

  void add(const BlockRun& run, int64_t times) {
    CycleCounts all = run.breakdown;
    for (auto& [name, cycles] : all) cycles = cycles * times;
    add_to(breakdown, all);
    ext_read += run.ext_read * times;
    if (run.millijoules) millijoules = millijoules.value_or(0) + *run.millijoules * real(times);
  }
};

class RequestReporter {
 public:
  RequestReporter(Result& result, const Workload& workload, const DecoderFacts& facts)
      : result_(result),
        steps_(workload.steps),
        asked_(*workload.generation),
        facts_(facts),
        sequences_(asked_.batch * result.machine.independent_cores) {}

  void report() {
    for (const RequestPhase phase : {RequestPhase::encoder, RequestPhase::cross_cache}) {
      if (const Step* step = first_step_of(phase))
        add_phase(phase, title_of(*step), cost_of_phase(phase), least_reads_of(*step));
    }
    add_prefill();
    if (asked_.generate > 0) add_decoding();
    if (asked_.model.expert) add_actions();
    if (const auto& speech = asked_.model.speech)
      result_.headline.push_back({{"llm.real_time_factor", "Real-time factor", Style::number},
                                  result_.latency_seconds() / speech->seconds()});
    for (Figure& figure : counts_of(asked_, facts_.precision, result_.machine.independent_cores))
      (figure.field.style == Style::hidden ? result_.figures : result_.headline)
          .push_back(std::move(figure));
    result_.tables.insert(result_.tables.begin(), {phases_, step_table()});
    const std::vector<std::string> own = notes();
    result_.notes.insert(result_.notes.begin(), own.begin(), own.end());
  }

 private:
  const Step* first_step_of(RequestPhase phase) const {
    const auto found = std::find_if(steps_.begin(), steps_.end(),
                                    [&](const Step& step) { return step.phase == phase; });
    return found == steps_.end() ? nullptr : &*found;
  }

  std::string title_of(const Step& step) const {
    if (step.phase == RequestPhase::cross_cache) return "Cache of the sound";
    if (const auto& speech = asked_.model.speech)
      return fmt::format("Encoder of {:g} s", speech->seconds());
    return fmt::format("Tower on {} of {}", counted(asked_.images, "image"), to_text(asked_.image));
  }

  void add(StepCost& cost, const Step& step, int64_t times) const {
    for (const Block& block : step.blocks)
      cost.add(result_.blocks.at(block.number), block.times * times);
  }
  StepCost cost_of(const Step& step) const {
    StepCost cost;
    add(cost, step, 1);
    return cost;
  }
  StepCost cost_of_phase(RequestPhase phase) const {
    StepCost cost;
    for (const Step& step : steps_) {
      if (step.phase == phase) add(cost, step, step.times);
    }
    return cost;
  }
  double seconds_of(const StepCost& cost) const {
    return seconds(total_of(cost.breakdown), result_.machine.clock);
  }

  /// What bounds the steps, and its share of their time. DDR is the bound where it is nearly always
  /// busy, as the other units then only follow its pace.
  std::pair<std::string, double> bound_of(const StepCost& cost) const {
    constexpr double nearly_always = 0.85;
    const double reading = cost.ext_read.real() / facts_.read_rate / seconds_of(cost);
    if (reading >= nearly_always) return {"ddr", reading};
    const auto& [name, cycles] =
        *std::max_element(cost.breakdown.begin(), cost.breakdown.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; });
    return {name, cycles.real() / total_of(cost.breakdown).real()};
  }

  /// The least that a step must read: the weights that its tokens use, and its state. Each core
  /// with a batch of its own reads both.
  Bytes least_reads_of(const Step& step) const {
    // More tokens than this would choose no further expert.
    constexpr int64_t enough = 16'384;
    Generation shortened = asked_;
    Step own{step.phase, step.tokens, step.past};
    if (step.phase == RequestPhase::prefill) {
      shortened.images = 0;
      shortened.prompt = 0;
      own.tokens = std::min(own.tokens, enough);
    }
    const Storage storage = storage_of(shortened.graph_of_one(own), facts_.precision);
    return (storage.weights_read + storage.state) * result_.machine.independent_cores;
  }

  void add_prefill() {
    const int64_t tokens = asked_.prompt_tokens();
    const StepCost prefill = cost_of_phase(RequestPhase::prefill);
    add_phase(RequestPhase::prefill, "Prefill of " + counted(tokens, "token"), prefill,
              least_reads_of({RequestPhase::prefill, tokens}));
    if (prefill.millijoules)
      result_.figures.push_back(
          datum("llm.prefill.energy_mj", *prefill.millijoules / real(asked_.batch)));
    result_.figures.push_back(
        datum("llm.prefill.chunk", first_step_of(RequestPhase::prefill)->tokens));
    if (asked_.model.expert) return;
    const double encoding = seconds_of(cost_of_phase(RequestPhase::encoder)) +
                            seconds_of(cost_of_phase(RequestPhase::cross_cache));
    const char* const title = asked_.model.generates() ? "First token, ms" : "Answer, ms";
    result_.headline = {
        {{"llm.ttft_ms", title, Style::number}, 1e3 * (encoding + seconds_of(prefill))},
        {{"llm.prompt_tokens_per_s", "Prompt tokens/s", Style::number},
         real(tokens * sequences_) / seconds_of(prefill)}};
  }

  void add_actions() {
    const Step& first = *first_step_of(RequestPhase::denoise);
    const int64_t steps = asked_.model.expert.value().steps;
    add_phase(RequestPhase::denoise, counted(steps, "denoising step"),
              cost_of_phase(RequestPhase::denoise), least_reads_of(first) * steps);
    const double seconds = result_.latency_seconds();
    result_.headline = {
        {{"llm.action.ms", "Chunk, ms", Style::number}, 1e3 * seconds},
        {{"llm.action.chunks_per_s", "Chunks/s", Style::number}, real(sequences_) / seconds}};
    result_.figures.push_back(datum("llm.action.cycles", result_.cycles.count()));
  }

  void add_decoding() {
    const Step& first = *first_step_of(RequestPhase::decode);
    const auto rate_at = [&](const Step& step) {
      return real(sequences_) / seconds_of(cost_of(step));
    };
    const StepCost all = cost_of_phase(RequestPhase::decode);
    const double mean = real(sequences_ * asked_.generate) / seconds_of(all);
    const double limit =
        real(sequences_) / add_phase(RequestPhase::decode,
                                     fmt::format("Step with {}", counted(first.past + 1, "key")),
                                     cost_of(first), least_reads_of(first));
    append(result_.headline,
           {{{"llm.tokens_per_s", "Tokens/s", Style::number}, mean},
            {{"llm.sequence_tokens_per_s", "  each sequence",
              sequences_ > 1 ? Style::number : Style::hidden},
             mean / real(sequences_)},
            {{"llm.first_tokens_per_s", "  first step", Style::number}, rate_at(first)},
            {{"llm.last_tokens_per_s", "  last step", Style::number}, rate_at(steps_.back())},
            {{"llm.limit_tokens_per_s", "  DDR's limit", Style::number}, limit}});
    if (all.millijoules)
      result_.headline.push_back({{"llm.energy_mj_per_token", "mJ a token", Style::number},
                                  *all.millijoules / real(asked_.batch * asked_.generate)});
  }

  /// Reports a phase, and gives the seconds that DDR needs for its `least` bytes. Fewer bytes count
  /// if the run read fewer, as it does when data stays on the chip.
  double add_phase(RequestPhase phase, const std::string& title, const StepCost& cost,
                   Bytes least) {
    const std::string key(name_of(phase));
    const Cycles cycles = total_of(cost.breakdown);
    const double limit = std::min(least, cost.ext_read).real() / facts_.read_rate;
    const auto [bound, share] = bound_of(cost);
    phases_.add_row({{"phase", key},
                     {"title", title},
                     {"ms", 1e3 * seconds_of(cost)},
                     {"bound", bound},
                     {"bound_share", share},
                     {"ext_read_bytes", cost.ext_read.count()},
                     {"limit_ms", 1e3 * limit},
                     {"share_of_limit", limit / seconds_of(cost)}});
    const std::string prefix = fmt::format("llm.{}.", key);
    append(result_.figures,
           {datum(prefix + "cycles", cycles.count()), datum(prefix + "ms", 1e3 * seconds_of(cost)),
            datum(prefix + "ext_read_bytes", cost.ext_read.count()), datum(prefix + "bound", bound),
            datum(prefix + "limit_ms", 1e3 * limit),
            datum(prefix + "share_of_limit", limit / seconds_of(cost))});
    for (const auto& [name, part] : cost.breakdown)
      result_.figures.push_back(datum(fmt::format("{}breakdown.{}", prefix, name), part.count()));
    return limit;
  }

  Table step_table() const {
    Table table{"steps",
                {{"phase", "Simulated step"},
                 {"tokens", "Tokens", Style::count},
                 {"keys", "Keys", Style::count},
                 {"stands_for", "Stands for", Style::count},
                 {"cycles", "Cycles", Style::count},
                 {"ms", "ms", Style::number},
                 {"ext_read_bytes", "DDR in", Style::bytes},
                 {"bound", "Bound"}}};
    table.is_detail = true;
    for (const Step& step : steps_) {
      const StepCost cost = cost_of(step);
      table.add_row({{"phase", std::string(name_of(step.phase))},
                     {"tokens", step.tokens},
                     {"keys", step.past + step.tokens},
                     {"stands_for", step.times},
                     {"cycles", total_of(cost.breakdown).count()},
                     {"ms", 1e3 * seconds_of(cost)},
                     {"ext_read_bytes", cost.ext_read.count()},
                     {"bound", bound_of(cost).first}});
    }
    return table;
  }

  std::string contexts_of(RequestPhase phase) const {
    std::vector<std::string> keys;
    for (const Step& step : steps_) {
      if (step.phase == phase) keys.push_back(with_commas(step.past + step.tokens));
    }
    const std::string last = keys.back();
    keys.pop_back();
    return keys.empty() ? last : join(keys, ", ") + " and " + last;
  }

  std::string note_on_sampling() const {
    if (asked_.model.expert)
      return "No time of a chunk was validated. One layer of each kind is simulated.";
    const int64_t chunk = first_step_of(RequestPhase::prefill)->tokens;
    const int64_t prompt = asked_.prompt_tokens();
    return fmt::format(
        "No tokens a second were validated. The prompt goes in {}. Simulated are {}{}, each with "
        "one layer of a kind. "
        "Any other step counts as the nearest of those, which sums to a straight line between "
        "them.",
        chunk == prompt ? "one chunk"
                        : fmt::format("{} chunks of up to {}", with_commas(ceil_div(prompt, chunk)),
                                      counted(chunk, "token")),
        chunk == prompt ? "that chunk"
                        : "the chunks that end at " + contexts_of(RequestPhase::prefill),
        asked_.generate > 0
            ? fmt::format(", and decoding with {} keys", contexts_of(RequestPhase::decode))
            : "");
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> all{note_on_sampling()};
    if (asked_.model.has_experts())
      all.emplace_back(
          "Each token is taken to choose its experts at random, all being equally likely. A step "
          "fetches as many as its tokens are then expected to use, and they share the tokens "
          "evenly.");
    return all;
  }

  Result& result_;
  const std::vector<Step>& steps_;
  const Generation& asked_;
  const DecoderFacts& facts_;
  int64_t sequences_;  ///< Summed over all cores.
  Table phases_{"phases",
                {{"phase", "", Style::hidden},
                 {"title", "Phase"},
                 {"ms", "ms", Style::number},
                 {"bound", "Bound"},
                 {"bound_share", "Its share", Style::percent},
                 {"ext_read_bytes", "DDR in", Style::bytes},
                 {"limit_ms", "DDR's limit, ms", Style::number},
                 {"share_of_limit", "Reached", Style::percent}}};
};

}  // namespace

std::vector<Figure> counts_of(const Generation& asked, Precision fallback, int64_t batches) {
  const Storage storage = asked.storage(fallback);
  const Bytes fixed = (storage.recurrent_state + asked.cross_cache(fallback)) * batches;
  const Bytes state = storage.state * batches;
  std::vector<Figure> figures{
      datum("llm.family", asked.model.family),
      datum("llm.parameters", parameters_of(asked.whole_graph())),
      datum("llm.prompt", asked.prompt),
      datum("llm.generate", asked.generate),
      {{"llm.dram_bytes", "DRAM needed", Style::bytes}, (storage.weights_in_ddr + state).count()},
      {{"llm.weight_bytes", "  weights", Style::bytes}, storage.weights_in_ddr.count()},
      {{"llm.kv_cache_bytes", "  cache", Style::bytes}, (state - fixed).count()},
      {{"llm.state_bytes", "  fixed state", fixed.zero() ? Style::hidden : Style::bytes},
       fixed.count()}};
  if (asked.images > 0)
    append(figures, {datum("llm.images", asked.images), datum("llm.image", to_text(asked.image)),
                     datum("llm.image_tokens", asked.images * asked.tokens_of_an_image())});
  int64_t all = 0;
  for (const RequestPhase phase :
       {RequestPhase::encoder, RequestPhase::cross_cache, RequestPhase::prefill,
        RequestPhase::decode, RequestPhase::denoise}) {
    const int64_t macs = asked.macs_of(phase);
    if (macs > 0) figures.push_back(datum(fmt::format("llm.{}.macs", name_of(phase)), macs));
    all = checked_add(all, macs);
  }
  if (asked.model.expert) figures.push_back(datum("llm.action.macs", all));
  return figures;
}

void add_request(Result& result, const Workload& workload, const DecoderFacts& facts) {
  RequestReporter(result, workload, facts).report();
}

}  // namespace npusim
