// All the wiring, and the harness that gives a chip its DDR.
#include "machines/gpnpu/hardware/chip.hpp"

#include "base/containers.hpp"
#include "fabric/ddr.hpp"
#include "fabric/simulation.hpp"
#include "machines/gpnpu/hardware/ddr_dma.hpp"
#include "machines/gpnpu/hardware/ocm.hpp"
#include "machines/gpnpu/hardware/pe_array.hpp"
#include "machines/gpnpu/hardware/sequencer.hpp"
#include "machines/gpnpu/hardware/tile_dma.hpp"

namespace npusim::gpnpu {

class Core : public sc_core::sc_module {
 public:
  Core(const sc_core::sc_module_name& name, const Parameters& chip, const Program& program,
       Watchdog& watchdog)
      : sc_module(name),
        state(chip, program, watchdog),
        sequencer("sequencer", state),
        loader("loader", state, Direction::read),
        storer("storer", state, Direction::write),
        broadcast("broadcast", watchdog),
        array("array", state, broadcast),
        ocm("ocm", chip),
        ddr_dma("ddr_dma", state) {
    sequencer.to_loader(loader.commands);
    sequencer.to_array(array.commands);
    sequencer.to_storer(storer.commands);
    loader.link.array.bind(array.edge);
    storer.link.array.bind(array.edge);
    broadcast.array.bind(array.weights_in);
    for (MemoryPort* port : {&loader.link.ocm, &storer.link.ocm, &broadcast.ocm, &ddr_dma.ocm}) {
      port->socket.bind(ocm.socket);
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

Chip::Chip(const sc_core::sc_module_name& name, const Parameters& chip, const Program& program,
           Watchdog& watchdog)
    : sc_module(name), ddr_size_(program.ddr_size) {
  for (int64_t index = 0; index < chip.cores; ++index) {
    cores_.push_back(
        std::make_unique<Core>(fmt::format("core{}", index).c_str(), chip, program, watchdog));
  }
  if (chip.cores == 1) {
    cores_[0]->ddr_dma.ddr.socket.bind(memory);
    return;
  }
  arbiter_ = std::make_unique<Arbiter>("arbiter", 2 * chip.cores * chip.ddr_outstanding);
  for (const auto& core : cores_) core->ddr_dma.ddr.socket.bind(arbiter_->socket);
  arbiter_->out.socket.bind(memory);
}

Chip::~Chip() = default;

void Chip::run_job(Bytes base) {
  const int64_t jobs = cores_[0]->sequencer.finished_jobs().value() + 1;
  for (int64_t index = 0; index < count_of(cores_); ++index)
    cores_[index]->sequencer.start(base + ddr_size_ * index);
  for (const auto& core : cores_) core->sequencer.finished_jobs().wait_for(jobs);
}

Measurements Chip::measurements() const {
  const Core& last =
      **std::max_element(cores_.begin(), cores_.end(), [](const auto& a, const auto& b) {
        return a->sequencer.finished_at() < b->sequencer.finished_at();
      });
  Measurements measured;
  measured.regions = last.sequencer.regions();
  measured.tile_dma_busy = last.array.edge_busy();
  measured.broadcast_busy = last.array.broadcast_busy();
  measured.ocm_busy = last.ocm.busy();
  measured.ocm_moved = last.ocm.moved();
  return measured;
}

namespace {

/// Starts one job.
struct Host : sc_core::sc_module {
  SC_HAS_PROCESS(Host);
  Host(const sc_core::sc_module_name& name, Chip& chip) : sc_module(name), chip(chip) {
    SC_THREAD(run);
  }
  void run() {
    chip.run_job(Bytes());
    finished = true;
  }

  Chip& chip;
  bool finished = false;
};

}  // namespace

Measurements simulate(const Parameters& chip, const Program& program) {
  Simulation simulation;
  Chip hardware("chip", chip, program, simulation.watchdog());
  Ddr ddr("ddr", chip, Clock(chip.clock));
  hardware.memory.bind(ddr.socket);
  Host host("host", hardware);
  simulation.run([&] { return host.finished; });

  Measurements measured = hardware.measurements();
  measured.ddr_read_busy = ddr.busy(Direction::read);
  measured.ddr_write_busy = ddr.busy(Direction::write);
  measured.ddr_read = ddr.moved(Direction::read);
  measured.ddr_written = ddr.moved(Direction::write);
  return measured;
}

}  // namespace npusim::gpnpu
