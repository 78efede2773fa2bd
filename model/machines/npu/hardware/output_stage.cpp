#include "machines/npu/hardware/output_stage.hpp"

namespace npusim::npu {

OutputStage::OutputStage(const sc_core::sc_module_name& name, RunContext& context,
                         const Parameters& chip, MemoryLink& memory)
    : sc_module(name),
      operands(memory, context, chip),
      results(memory, context),
      chip_(chip),
      memory_(memory),
      clock_(context.clock),
      probe_(context.probe(this->name())),
      begun_("draining pixels", context.watchdog),
      drained_("drained pixels", context.watchdog),
      biases_("biases", context.watchdog) {
  SC_THREAD(run);
}

void OutputStage::start(const Task& task) {
  task_ = &task;
  elements_ = task.array.pixels() * chip_.in_atoms(task.array.kernels.count);
  finished_ = 0;
  for (const Transfer& bias : task.bias) {
    ++biases_asked_;
    memory_.move(Direction::read, bias, [this] { biases_.add(); });
  }
  operands.start(task.operand, chip_.operand_queue * chip_.atom);
  results.start(task.output);
}

void OutputStage::deliver(int64_t pixels, int64_t depth, const sc_core::sc_time& time) {
  stripes_.push_back({pixels, depth, time + clock_.span(chip_.delivery_latency)});
  delivered_ += pixels;
  if (stripes_.size() == 1) delivery_.notify(stripes_[0].ready - time_now());
}

sc_core::sc_time OutputStage::drained_at(int64_t pixel) const {
  const int64_t within = pixel - (begun_.value() - portion_.pixels);
  return within <= 0
             ? sc_core::SC_ZERO_TIME
             : portion_.start + (portion_.end - portion_.start) * ratio(within, portion_.pixels);
}

void OutputStage::wait_for_drained(int64_t pixel) {
  begun_.wait_for(pixel);
  wait_until(drained_at(pixel));
}

void OutputStage::wait_until_drained() {
  drained_.wait_for(delivered_);
  wait_until(pooled_at_);
}

void OutputStage::run() {
  for (;;) {
    if (stripes_.empty()) wait(delivery_);
    const Stripe stripe = stripes_.front();
    wait_until(stripe.ready);
    wait_for_bias();
    int64_t most = stripe.pixels;
    if (!task_->operand.empty())
      most = std::clamp<int64_t>(
          scaled(operands.burst(), elements_, bytes_of(task_->operand)) / stripe.depth, 1, most);
    for (int64_t left = stripe.pixels; left > 0; left -= most)
      drain(std::min(left, most), stripe.depth);
    stripes_.pop_front();
  }
}

void OutputStage::drain(int64_t pixels, int64_t depth) {
  finished_ += pixels * depth;
  operands.take_up_to(finished_, elements_);
  const sc_core::sc_time start = time_now();
  sc_core::sc_time end =
      start + clock_.span(real(pixels) * (ratio(depth, chip_.stage_width) + chip_.pixel_gap));
  if (task_->array.feeds_pooling) {
    pooled_at_ = pooling_.reserve(start, clock_.span(ratio(pixels * depth, chip_.pooling_width)));
    const sc_core::sc_time queued =
        clock_.span(ratio(chip_.pooling_queue * chip_.atom, chip_.pooling_width));
    end = std::max(end + queued, pooled_at_) - queued;
  }
  portion_ = {pixels, start, end};
  begun_.add(pixels);
  wait_until(end);
  probe_.since(start, "drain");
  results.give_up_to(finished_, elements_);
  drained_.add(pixels);
}

}  // namespace npusim::npu
