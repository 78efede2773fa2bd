#include "machines/cube/hardware/core.hpp"

#include "machines/cube/hardware/l2.hpp"
#include "machines/cube/timing.hpp"

namespace npusim::cube {

Core::Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
           int64_t index, Counter& finished)
    : sc_module(name),
      chip_(chip),
      index_(index),
      clock_(context.clock),
      launched_("kernels", context.watchdog),
      finished_(finished),
      loaded_{{"loads by MTE2", context.watchdog}},
      in_ub_{{"tiles in the UB", context.watchdog}},
      staged_{{"blocks in L0", context.watchdog}},
      multiplied_{{"products of the cube", context.watchdog}},
      computed_{{"tiles of the vector unit", context.watchdog}},
      stored_{{"stores by MTE3", context.watchdog}},
      ledger_(clock_, Pipe::launch) {
  busy_.back() = true;
  for (size_t pipe = 0; pipe < kPipes; ++pipe)
    probes_.push_back(context.probe(fmt::format("{}.{}", basename(), kCategories.at(pipe).name)));
  SC_THREAD(mte2);
  SC_THREAD(mte1);
  SC_THREAD(cube);
  SC_THREAD(vector);
  SC_THREAD(mte3);
}

void Core::launch(const Kernel& kernel) {
  kernel_ = &kernel;
  steps_ = std::min(kernel.product.steps, kMostSimulatedSteps);
  for (Flag* flag : {&loaded_, &in_ub_, &staged_, &multiplied_, &computed_, &stored_})
    flag->at_launch = flag->counter.value();
  pipes_at_work_ = kPipes;
  launched_.add();
}

void Core::run_mte2() {
  const Kernel& kernel = *kernel_;
  const int64_t chunks = kernel.product.chunks;
  for (int64_t tile = 0; tile < kernel.tiles; ++tile) {
    for (int64_t chunk = 0; chunk < chunks && kernel.multiplies(); ++chunk) {
      staged_.wait_for((tile * chunks + chunk + 1 - chip_.slots()) * steps_);
      const auto [outer, outer_in_ddr] = bytes_of(kernel.into_l1[0], tile, chunk, chunks);
      const auto [inner, inner_in_ddr] = bytes_of(kernel.into_l1[1], tile, chunk, chunks);
      move(Pipe::mte2, outer + inner, outer_in_ddr + inner_in_ddr);
      loaded_.set();
    }
    if (const auto [bytes, in_ddr] = bytes_of(kernel.into_ub, tile); !(bytes + in_ddr).zero()) {
      computed_.wait_for(tile + 1 - chip_.slots());
      move(Pipe::mte2, bytes, in_ddr);
    }
    in_ub_.set();
  }
}

void Core::run_mte1() {
  if (!kernel_->multiplies()) return;
  const int64_t per_tile = kernel_->product.chunks * steps_;
  const double cycles = mte1_cycles(kernel_->product, chip_) / real(per_tile);
  for (int64_t step = 0; step < kernel_->tiles * per_tile; ++step) {
    loaded_.wait_for(step / steps_ + 1);
    multiplied_.wait_for(step + 1 - chip_.slots());
    compute(Pipe::mte1, cycles);
    staged_.set();
  }
}

void Core::run_cube() {
  if (!kernel_->multiplies()) return;
  const int64_t per_tile = kernel_->product.chunks * steps_;
  const double cycles = cube_cycles(kernel_->product, chip_) / real(per_tile);
  for (int64_t step = 0; step < kernel_->tiles * per_tile; ++step) {
    staged_.wait_for(step + 1);
    computed_.wait_for(step / per_tile + 1 - chip_.slots());
    compute(Pipe::cube, cycles);
    multiplied_.set();
  }
}

void Core::run_vector() {
  const int64_t per_tile = kernel_->multiplies() ? kernel_->product.chunks * steps_ : 0;
  const double cycles = vector_cycles(*kernel_, chip_);
  for (int64_t tile = 0; tile < kernel_->tiles; ++tile) {
    multiplied_.wait_for((tile + 1) * per_tile);
    in_ub_.wait_for(tile + 1);
    stored_.wait_for(tile + 1 - chip_.slots());
    compute(Pipe::vector, cycles);
    computed_.set();
  }
}

void Core::run_mte3() {
  for (int64_t tile = 0; tile < kernel_->tiles; ++tile) {
    computed_.wait_for(tile + 1);
    const auto [bytes, in_ddr] = bytes_of(kernel_->out, tile);
    move(Pipe::mte3, bytes, in_ddr);
    stored_.set();
  }
}

template <typename Action>
void Core::occupy(Pipe pipe, Action action) {
  const auto mark = [&](bool busy) {
    busy_[static_cast<size_t>(pipe)] = busy;
    ledger_.set_reason(
        static_cast<Pipe>(std::find(busy_.begin(), busy_.end(), true) - busy_.begin()));
  };
  const sc_core::sc_time start = sc_core::sc_time_stamp();
  mark(true);
  action();
  mark(false);
  probes_[static_cast<size_t>(pipe)].since(start, kCategories.at(static_cast<size_t>(pipe)).name);
  since_taken_.busy[static_cast<size_t>(pipe)] +=
      clock_.fractional_cycles(sc_core::sc_time_stamp() - start);
}

void Core::compute(Pipe pipe, double cycles) {
  occupy(pipe, [&] { wait(clock_.span(cycles)); });
}

std::pair<Bytes, Bytes> Core::bytes_of(const Traffic& traffic, int64_t tile, int64_t part,
                                       int64_t parts) const {
  if (tile % traffic.period != 0 || tile / traffic.period >= traffic.times) return {};
  const int64_t number = tile / traffic.period * parts + part;
  const int64_t count = traffic.times * parts;
  return {share(traffic.per_core, number, count),
          share(traffic.ddr, number * kernel_->cores + index_, count * kernel_->cores)};
}

void Core::move(Pipe pipe, Bytes bytes, Bytes in_ddr) {
  const bool reads = pipe == Pipe::mte2;
  sc_core::sc_event& arrived = reads ? load_arrived_ : store_arrived_;
  int64_t open = 0;
  for (const auto& [address, size] :
       {std::pair(Bytes(), in_ddr), std::pair(kL2Base, bytes - in_ddr)}) {
    if (size <= Bytes()) continue;
    ++open;
    (reads ? loads : stores)
        .transfer({reads ? Direction::read : Direction::write, address, size}, [&] {
          if (--open == 0) arrived.notify();
        });
  }
  if (open > 0) occupy(pipe, [&] { wait(arrived); });
}

Activity Core::take_activity() {
  const auto before = std::exchange(taken_, ledger_.totals());
  for (size_t i = 0; i < taken_.size(); ++i) since_taken_.owned[i] = taken_[i] - before[i];
  return std::exchange(since_taken_, {});
}

}  // namespace npusim::cube
