// All the wiring.
#include "machines/gpnpu/hardware/chip.hpp"

#include "core/containers.hpp"
#include "machines/gpnpu/hardware/ddr_dma.hpp"
#include "machines/gpnpu/hardware/ocm.hpp"
#include "machines/gpnpu/hardware/pe_array.hpp"
#include "machines/gpnpu/hardware/sequencer.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"
#include "machines/gpnpu/hardware/tile_dma.hpp"

namespace npusim::gpnpu {

class Core : public sc_core::sc_module {
 public:
  Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
       const Program& program)
      : sc_module(name),
        state(context, chip, program),
        sequencer("sequencer", state),
        loader("loader", state, Direction::read),
        storer("storer", state, Direction::write),
        broadcast("broadcast", context.watchdog),
        array("array", state, broadcast),
        ocm("ocm", context, chip),
        ddr_dma("ddr_dma", state) {
    sequencer.to_loader(loader.commands);
    sequencer.to_array(array.commands);
    sequencer.to_storer(storer.commands);
    loader.link.array.bind(array.edge);
    storer.link.array.bind(array.edge);
    broadcast.array.bind(array.weights_in);
    for (MemoryPort* port : {&loader.link.ocm, &storer.link.ocm, &broadcast.ocm, &ddr_dma.ocm}) {
      context.connect(port->socket, ocm.socket);
    }
  }

  CoreState state;
  Sequencer sequencer;
  TileDma loader;
  TileDma storer;
  ArrayLink broadcast;
  PeArray array;
  Ocm ocm;
  DdrDma ddr_dma;
};

Chip::Chip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
           const Program& program)
    : ChipModel(name), ddr_size_(program.ddr_size) {
  for (int64_t index = 0; index < chip.cores; ++index) {
    cores_.push_back(
        std::make_unique<Core>(fmt::format("core{}", index).c_str(), context, chip, program));
  }
  declare_statistics(context);
  if (chip.cores == 1) {
    cores_[0]->ddr_dma.ddr.socket.bind(memory);
    return;
  }
  arbiter_ = std::make_unique<Arbiter>("arbiter", 2 * chip.cores * chip.ddr_outstanding);
  for (const auto& core : cores_) context.connect(core->ddr_dma.ddr.socket, arbiter_->socket);
  arbiter_->out.socket.bind(memory);
}

Chip::~Chip() = default;

void Chip::declare_statistics(RunContext& context) const {
  // Of the owners from `first` up to `end`.
  const auto owned_by = [this](size_t first, size_t end) {
    return [this, first, end] {
      return mapped(last_to_finish().sequencer.steps(), [&](const Owned& step) {
        return std::accumulate(step.begin() + first, step.begin() + end, Cycles());
      });
    };
  };
  const auto first_wait = static_cast<size_t>(Owner::load_wait);
  for (size_t i = 0; i < kCategories.size(); ++i)
    context.declare_category(kCategories.at(i), owned_by(i, i < first_wait ? i + 1 : kOwners));
  for (size_t i = 0; i < kOcmWaits.size(); ++i)
    context.declare(*this, kOcmWaits.at(i).name, Statistic::Unit::cycles, kOcmWaits.at(i).meaning,
                    owned_by(first_wait + i, first_wait + i + 1));
}

void Chip::run_job_at(Bytes base) {
  const int64_t jobs = cores_[0]->sequencer.finished_jobs().value() + 1;
  for (int64_t index = 0; index < count_of(cores_); ++index)
    cores_[index]->sequencer.start(base + ddr_size_ * index);
  for (const auto& core : cores_) core->sequencer.finished_jobs().wait_for(jobs);
}

std::optional<double> Chip::share_done() const { return cores_[0]->sequencer.share_done(); }

const Core& Chip::last_to_finish() const {
  return **std::max_element(cores_.begin(), cores_.end(), [](const auto& a, const auto& b) {
    return a->sequencer.finished_at() < b->sequencer.finished_at();
  });
}

Simulation simulation_of(const Parameters& chip, const Program& program) {
  return {chip.clock, DdrParameters(chip), [&](RunContext& context) {
            return std::make_unique<Chip>("chip", context, chip, program);
          }};
}

}  // namespace npusim::gpnpu
