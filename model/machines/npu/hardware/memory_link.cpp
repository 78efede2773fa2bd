#include "machines/npu/hardware/memory_link.hpp"

namespace npusim::npu {

MemoryLink::MemoryLink(const sc_core::sc_module_name& name, RunContext& context,
                       const Parameters& chip)
    : sc_module(name), chip_(chip), clock_(context.clock) {
  SC_METHOD(answer);
  sensitive << answers_.due();
  dont_initialize();
}

void MemoryLink::use(const Program& program, Bytes base) {
  program_ = &program;
  base_ = base;
}

void MemoryLink::move(Direction direction, const Transfer& transfer,
                      std::function<void()> on_done) {
  const Buffer& buffer = program_->buffers[transfer.buffer];
  if (!buffer.is_on_chip)
    return move_in_ddr(direction,
                       {buffer.span.address + Bytes(transfer.offset), Bytes(transfer.bytes)},
                       std::move(on_done));
  Server& port = ocm_ports_.at(static_cast<size_t>(direction));
  answers_.push(std::move(on_done),
                port.reserve(time_now(), clock_.span(real(transfer.bytes) / chip_.ocm_width)) +
                    clock_.span(chip_.ocm_latency));
}

void MemoryLink::move_in_ddr(Direction direction, Span span, std::function<void()> on_done) {
  moved_in_ddr_ += span.size;
  ddr.transfer({direction, base_ + span.address, span.size}, std::move(on_done));
}

void MemoryLink::answer() {
  while (const auto on_done = answers_.pop()) (*on_done)();
}

}  // namespace npusim::npu
