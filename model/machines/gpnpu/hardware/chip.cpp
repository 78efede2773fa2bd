#include "machines/gpnpu/hardware/chip.hpp"

#include "core/containers.hpp"
#include "machines/gpnpu/hardware/core.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/program/events.hpp"

namespace npusim::gpnpu {
namespace {

/// Reads one value for each step of a ledger. `Part` is an Owner or a Category.
template <typename Part>
auto reader_of(std::function<const std::vector<Owned>&()> ledger, Part part) {
  return [ledger = std::move(ledger), part] {
    return mapped(ledger(), [&](const Owned& step) { return cycles_of(step, part); });
  };
}

Parameters with_cores_for(const Program& program, Parameters chip) {
  chip.cores = program.team_size() * chip.batches_at_once();
  return chip;
}

}  // namespace

Chip::Chip(const sc_core::sc_module_name& name, RunContext& context, Parameters chip)
    : ChipModel(name), chip_(std::move(chip)) {
  if (chip_.splits_frames()) link_ = std::make_unique<Link>("link", context, chip_);
  skipper_ = std::make_unique<LoopSkipper>(context, chip_, link_.get());
  for (int64_t number = 0; number < chip_.cores; ++number) {
    const size_t first_total = context.totals.size();
    Core& core = *cores_.emplace_back(std::make_unique<Core>(fmt::format("core{}", number).c_str(),
                                                             context, chip_, link_.get(), number));
    skipper_->add_core(core.streams, core.stalls, first_total);
    core.sequencer.skipper(*skipper_);
  }
  for (const auto& core : cores_) {
    if (!link_) break;
    for (const auto& peer : cores_) core->link_dma->peers(peer->streams);
  }
  if (chip_.cores == 1) {
    cores_[0]->ddr_dma.ddr.socket.bind(memory);
    return;
  }
  arbiter_ = std::make_unique<Arbiter>("arbiter", 2 * chip_.cores * chip_.ddr_outstanding);
  for (const auto& core : cores_) context.connect(core->ddr_dma.ddr.socket, arbiter_->socket);
  arbiter_->out.socket.bind(memory);
}

Chip::~Chip() = default;

void Chip::submit(const CoreJob& job, const std::function<void()>& on_end) {
  const auto running = std::make_shared<size_t>(job.team.size());
  CoreJob own = job;
  for (own.rank = 0; own.rank < count_of(job.team); ++own.rank) {
    own.program = &job.program->of_rank(own.rank);
    if (link_) link_->end_at(job.team[own.rank]).team = job.team;
    core(job.team[own.rank]).sequencer.submit(own, [running, on_end] {
      if (--*running == 0) on_end();
    });
  }
}

void Chip::declare_breakdown(RunContext& context, const std::vector<Category>& categories,
                             const std::function<const std::vector<Owned>&()>& ledger) const {
  for (const Category category : categories)
    context.declare_category(name_of(category), reader_of(ledger, category));
  for (const Category category : categories) {
    const std::vector<Owner> owners = owners_in(category);
    for (const Owner owner : owners) {
      if (owners.size() > 1)
        context.declare(*this, name_of(owner).name, Statistic::Unit::cycles, name_of(owner).meaning,
                        reader_of(ledger, owner));
    }
  }
}

OneProgramChip::OneProgramChip(const sc_core::sc_module_name& name, RunContext& context,
                               const Parameters& chip, const Program& program)
    : Chip(name, context, with_cores_for(program, chip)),
      program_(program),
      finished_("finished jobs", context.watchdog) {
  declare_breakdown(context, categories_on(chip),
                    [this]() -> const std::vector<Owned>& { return deciding_ledger(); });
  for (int64_t number = 0; chip.splits_frames() && number < chip_.cores; ++number) {
    const Sequencer& sequencer = core(number).sequencer;
    const auto ledger = [&]() -> const std::vector<Owned>& { return sequencer.outcome().ledger; };
    for (const Category category : categories_on(chip)) {
      for (const Owner owner : owners_in(category))
        context.declare(core(number), name_of(owner).name, Statistic::Unit::cycles,
                        name_of(owner).meaning, reader_of(ledger, owner));
    }
  }
}

void OneProgramChip::run_job_at(Bytes base) {
  const int64_t jobs = finished_.value() + chip_.batches_at_once();
  for (int64_t batch = 0; batch < chip_.batches_at_once(); ++batch) {
    CoreJob job;
    job.program = &program_;
    job.team = sequence<int64_t>(batch, batch + program_.team_size());
    job.ddr_base = base + program_.ddr_size * batch;
    submit(job, [this] { finished_.add(); });
  }
  finished_.wait_for(jobs);
}

std::optional<double> OneProgramChip::share_done() const {
  return real(core(0).array.executed.value()) / program_.steps();
}

/// The ledger of the core that finishes last. A team's cores all finish together, and its first has
/// the largest share of every region.
const std::vector<Owned>& OneProgramChip::deciding_ledger() const {
  const Sequencer::Outcome* last = &core(0).sequencer.outcome();
  for (int64_t number = 1; number < chip_.batches_at_once(); ++number) {
    const Sequencer::Outcome& outcome = core(number).sequencer.outcome();
    if (outcome.at > last->at) last = &outcome;
  }
  return last->ledger;
}

Simulation simulation_of(const Parameters& chip, const Program& program) {
  return {chip.clock, DdrParameters(chip),
          [&](RunContext& context) {
            return std::make_unique<OneProgramChip>("chip", context, chip, program);
          },
          count_events(program, chip) * real(chip.batches_at_once())};
}

}  // namespace npusim::gpnpu
