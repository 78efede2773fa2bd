#include "machines/npu/hardware/core.hpp"

namespace npusim::npu {
namespace {

/// The next stripe of a group, after `done` pixels.
int64_t stripe_after(int64_t done, const ArrayWork& work, const Parameters& chip) {
  if (work.is_of_an_image)
    return std::min(chip.delivery_pixels(), work.columns.count - done % work.columns.count);
  const int64_t left = work.pixels() - done;
  const int64_t shortest = chip.short_stripe();
  if (left >= 4 * shortest) return 2 * shortest;
  return left <= 2 * shortest ? left : shortest;
}

Category category_of(Engine engine) {
  if (engine == Engine::fallback) return Category::fallback;
  return engine == Engine::pooling ? Category::pooling : Category::output_stage;
}

}  // namespace

int64_t input_capacity_for(Engine engine, const Parameters& chip) {
  if (engine == Engine::fallback) return chip.fallback_memory / 2;
  return (engine == Engine::pooling ? chip.pooling_queue : chip.input_queue) * chip.atom;
}

Core::Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip)
    : sc_module(name),
      memory("memory", context, chip),
      ledger(context.clock, Category::idle),
      chip_(chip),
      clock_(context.clock),
      layer_probe_(context.probe(fmt::format("{}.layers", this->name()))),
      array_probe_(context.probe(fmt::format("{}.array", this->name()))),
      fetch_("fetch", context, chip, memory),
      stage_("output_stage", context, chip, memory),
      input_(memory, context, chip),
      submitted_("jobs", context.watchdog),
      moved_maps_("saved maps", context.watchdog) {
  SC_THREAD(serve);
}

void Core::spend(Category category, const sc_core::sc_time& time) {
  turn_to(category);
  wait_until(time_now() + time);
}

void Core::submit(const Job& job, std::function<void()> on_end) {
  job_ = job;
  on_end_ = std::move(on_end);
  next_ = job.from;
  stop_ = job.end;
  memory.use(*job.program, job.ddr_base);
  ledger.grow_to(job.program->layers.size());
  submitted_.add();
}

void Core::serve() {
  for (int64_t served = 1;; ++served) {
    submitted_.wait_for(served);
    if (next_ < stop_) {
      move_live_maps(Direction::read);
      while (next_ < stop_) run_layer();
      move_live_maps(Direction::write);
    }
    turn_to(Category::idle);
    on_end_();
  }
}

void Core::run_layer() {
  const Program& program = *job_.program;
  layer_ = next_.region;
  next_ = layer_ + 1 < program.layers.size() ? Bookmark{next_.repeat, layer_ + 1}
                                             : Bookmark{next_.repeat + 1, 0};
  const Layer& layer = program.layers[layer_];
  const sc_core::sc_time start = time_now();
  hand_off(layer.before);
  auto task = std::partition_point(program.tasks.begin(), program.tasks.end(),
                                   [&](const Task& one) { return one.layer < layer_; });
  for (; task != program.tasks.end() && task->layer == layer_; ++task) {
    for (int64_t turn = 0; turn < task->times; ++turn) run_task(*task);
  }
  hand_off(layer.after);
  layer_probe_.step_since(start, job_.first_name + layer_);
  ++layers_done_;
}

void Core::hand_off(const HandOff& work) {
  spend(Category::hand_off, clock_.of_seconds((work.passes_control ? chip_.launch_time : 0) +
                                              real(work.relaid_bytes) / chip_.layout_rate));
}

/// Between DDR and the OCM: the maps that earlier layers made and the next or a later one reads.
void Core::move_live_maps(Direction direction) {
  if (next_.region == 0) return;
  const auto next = static_cast<int64_t>(next_.region);
  turn_to(Category::memory);
  int64_t awaited = moved_maps_.value();
  for (const Buffer& buffer : job_.program->buffers) {
    if (!buffer.is_on_chip || buffer.first >= next || buffer.last < next) continue;
    ++awaited;
    memory.move_in_ddr(direction, {job_.program->ddr_size + buffer.span.address, buffer.span.size},
                       [this] { moved_maps_.add(); });
  }
  moved_maps_.wait_for(awaited);
}

void Core::run_task(const Task& task) {
  const bool is_on_the_npu = task.engine != Engine::fallback;
  if (is_on_the_npu) spend(Category::start, clock_.span(chip_.layer_latency));
  stage_.start(task);
  task.engine == Engine::array ? run_array(task) : run_stream(task);
  turn_to(is_on_the_npu ? Category::memory : Category::fallback);
  stage_.results.wait_for_all();
}

void Core::run_array(const Task& task) {
  const ArrayWork& work = task.array;
  const int64_t input = bytes_of(task.input);
  fetch_.start(task);
  stage_.operands.fill();
  const int64_t groups = ceil_div(work.kernels.count, chip_.kernels);
  for (int64_t group = 0; group < groups; ++group) {
    const int64_t depth =
        chip_.in_atoms(std::min(chip_.kernels, work.kernels.count - group * chip_.kernels));
    for (int64_t done = 0, pixels = 0; done < work.pixels(); done += pixels) {
      pixels = stripe_after(done, work, chip_);
      if (group == 0) {
        turn_to(Category::fill);
        fetch_.wait_for_input(chip_.computes_while_filling
                                  ? work.lead_bytes + scaled(input, done + pixels, work.pixels())
                                  : input);
      }
      if (done == 0) {
        turn_to(Category::weights);
        fetch_.wait_for_weights((group + 1) * work.group_bytes);
      }
      run_stripe(work, pixels, depth);
    }
    fetch_.free_weights(work.group_bytes);
  }
  turn_to(Category::output_stage);
  stage_.wait_until_drained();
  turn_to(Category::weights);
  fetch_.wait_for_weights(bytes_of(task.weights));
}

/// The last step waits until the delivery buffer has room for the whole stripe.
void Core::run_stripe(const ArrayWork& work, int64_t pixels, int64_t depth) {
  const int64_t step = std::max(ceil_div(pixels, chip_.pixels), chip_.shortest_step());
  const auto multiply = [&](int64_t steps) {
    const sc_core::sc_time start = time_now();
    spend(Category::mac, clock_.span(Cycles(steps * step)));
    array_probe_.since(start, "stripe");
  };
  int64_t steps = work.steps;
  if (!stage_.has_room(pixels)) {
    multiply(std::exchange(steps, 1) - 1);
    turn_to(Category::output_stage);
    stage_.wait_for_room(pixels);
  }
  stage_.deliver(pixels, depth, time_now() + clock_.span(Cycles((steps - 1) * step)));
  multiply(steps);
}

void Core::run_stream(const Task& task) {
  const Category working = category_of(task.engine);
  const Category waiting = task.engine == Engine::fallback ? working : Category::memory;
  input_.start(task.input, input_capacity_for(task.engine, chip_));
  // The two readers share the bus from the start.
  while (input_.request_one()) stage_.operands.request_one();
  stage_.operands.fill();
  const int64_t portions =
      std::max({ceil_div(bytes_of(task.input), input_.burst()),
                ceil_div(bytes_of(task.operand), stage_.operands.burst()), int64_t{1}});
  const sc_core::sc_time each = clock_.span(task.cycles / real(portions));
  turn_to(waiting);
  stage_.wait_for_bias();
  for (int64_t done = 1; done <= portions; ++done) {
    input_.take_up_to(done, portions);
    stage_.operands.take_up_to(done, portions);
    spend(working, each);
    turn_to(waiting);
    stage_.results.give_up_to(done, portions);
  }
}

}  // namespace npusim::npu
