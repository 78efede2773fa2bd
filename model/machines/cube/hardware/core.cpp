#include "machines/cube/hardware/core.hpp"

#include "machines/cube/hardware/l2.hpp"
#include "machines/cube/timing.hpp"

namespace npusim::cube {

Core::Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
           int64_t index, Counter& finished)
    : sc_module(name),
      chip_(chip),
      index_(index),
      follows_addresses_(context.follows_addresses),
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

void Core::launch(const Kernel& kernel, TileLoop& loop) {
  loop_ = &loop;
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
  for (int64_t turn = 0; turn < loop_->turns(); ++turn) {
    const int64_t tile = loop_->tile_of(turn);
    for (int64_t chunk = 0; chunk < chunks && kernel.multiplies(); ++chunk) {
      staged_.wait_for((turn * chunks + chunk + 1 - chip_.slots()) * steps_);
      move(Pipe::mte2, with(with({}, kernel.into_l1[0], tile, chunk, chunks), kernel.into_l1[1],
                            tile, chunk, chunks));
      loaded_.set();
    }
    if (Load load = with({}, kernel.into_ub, tile); !(load.bytes + load.in_ddr).zero()) {
      computed_.wait_for(turn + 1 - chip_.slots());
      move(Pipe::mte2, std::move(load));
    }
    in_ub_.set();
  }
}

void Core::run_mte1() {
  if (!kernel_->multiplies()) return;
  const int64_t per_tile = kernel_->product.chunks * steps_;
  const double cycles = mte1_cycles(kernel_->product, chip_) / real(per_tile);
  for (int64_t step = 0; step < loop_->turns() * per_tile; ++step) {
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
  for (int64_t step = 0; step < loop_->turns() * per_tile; ++step) {
    staged_.wait_for(step + 1);
    computed_.wait_for(step / per_tile + 1 - chip_.slots());
    compute(Pipe::cube, cycles);
    multiplied_.set();
  }
}

void Core::run_vector() {
  const int64_t per_tile = kernel_->multiplies() ? kernel_->product.chunks * steps_ : 0;
  const double cycles = vector_cycles(*kernel_, chip_);
  for (int64_t turn = 0; turn < loop_->turns(); ++turn) {
    multiplied_.wait_for((turn + 1) * per_tile);
    in_ub_.wait_for(turn + 1);
    stored_.wait_for(turn + 1 - chip_.slots());
    compute(Pipe::vector, cycles);
    computed_.set();
  }
}

void Core::run_mte3() {
  for (int64_t turn = 0; turn < loop_->turns(); ++turn) {
    computed_.wait_for(turn + 1);
    move(Pipe::mte3, with({}, kernel_->out, loop_->tile_of(turn)));
    stored_.set();
    loop_->end_turn(index_);
  }
}

template <typename Action>
void Core::occupy(Pipe pipe, Action action) {
  const auto mark = [&](bool busy) {
    busy_[static_cast<size_t>(pipe)] = busy;
    ledger_.set_reason(
        static_cast<Pipe>(std::find(busy_.begin(), busy_.end(), true) - busy_.begin()));
  };
  const sc_core::sc_time start = time_now();
  mark(true);
  action();
  mark(false);
  probes_[static_cast<size_t>(pipe)].since(start, kCategories.at(static_cast<size_t>(pipe)).name);
  busy_cycles_[static_cast<size_t>(pipe)] += clock_.fractional_cycles(time_now() - start);
}

void Core::compute(Pipe pipe, double cycles) {
  occupy(pipe, [&] { wait(clock_.span(cycles)); });
}

Core::Load Core::with(Load load, const Traffic& traffic, int64_t tile, int64_t part,
                      int64_t parts) const {
  if (tile % traffic.period != 0 || tile / traffic.period >= traffic.times) return load;
  const int64_t number = tile / traffic.period * parts + part;
  const int64_t count = traffic.times * parts;
  const Bytes in_ddr = share(traffic.ddr, number * kernel_->cores + index_, count * kernel_->cores);
  load.bytes += share(traffic.per_core, number, count);
  load.in_ddr += in_ddr;
  if (!follows_addresses_ || in_ddr.zero()) return load;

  // Each core goes through a part of its own of each tensor.
  int64_t all = 0;
  for (const Extent& tensor : traffic.tensors) all += tensor.size.count();
  int64_t before = 0;
  for (Extent extent : traffic.tensors) {
    const int64_t own = extent.size.count();
    const int64_t position = scaled(scaled(traffic.ddr.count(), own, all), index_ * count + number,
                                    count * kernel_->cores);
    extent.position = Bytes(position / kBlockBytes * kBlockBytes);
    extent.size =
        Bytes(scaled(in_ddr.count(), before + own, all) - scaled(in_ddr.count(), before, all));
    before += own;
    load.extents.push_back(extent);
  }
  return load;
}

void Core::move(Pipe pipe, Load load) {
  const bool reads = pipe == Pipe::mte2;
  const Direction direction = reads ? Direction::read : Direction::write;
  sc_core::sc_event& arrived = reads ? load_arrived_ : store_arrived_;
  Access missing{direction, Bytes(), load.in_ddr};
  if (!load.extents.empty()) {
    const Extent& first = load.extents[0];
    missing.address = first.tensor.address + Bytes(first.offset_of(first.position.count()));
    missing.extents = std::make_shared<const std::vector<Extent>>(std::move(load.extents));
  }
  int64_t open = 0;
  for (const Access& access : {missing, Access{direction, kL2Base, load.bytes - load.in_ddr}}) {
    if (access.size <= Bytes()) continue;
    ++open;
    (reads ? loads : stores).transfer(access, [&] {
      if (--open == 0) arrived.notify();
    });
  }
  if (open > 0) occupy(pipe, [&] { wait(arrived); });
}

}  // namespace npusim::cube
