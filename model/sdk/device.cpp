#include "gpnpu-sim/device.hpp"

#include "fabric/clock.hpp"
#include "fabric/tlm/blocking_bridge.hpp"
#include "fabric/tlm/register_target.hpp"
#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/hardware/chip.hpp"
#include "machines/gpnpu/trials.hpp"
#include "sdk/handles.hpp"

namespace gpnpu_sim {
namespace {

npusim::gpnpu::Parameters parameters_for_platform(const npusim::Config& config) {
  if (config.machine != "gpnpu")
    npusim::fail("{} is for the {} machine, and only a gpnpu can be embedded", config.name,
                 config.machine);
  npusim::gpnpu::Parameters chip = npusim::gpnpu::read_parameters(config);
  const double period = npusim::Clock(chip.clock).span(npusim::Cycles(1)).to_seconds();
  if (std::abs(period * chip.clock.real() - 1) > 0.01)
    npusim::fail("SystemC's time resolution is too coarse for a clock of {}",
                 npusim::to_text(chip.clock));
  return chip;
}

npusim::gpnpu::Program program_for_platform(const npusim::Workload& workload,
                                            const npusim::gpnpu::Parameters& chip) {
  if (workload.independent)
    npusim::fail("{} is a list of separate kernels, and a job is one network", workload.name);
  if (workload.has_blocks())
    npusim::fail("{} has blocks that repeat, and a job is one program", workload.name);
  // Trial runs have a SystemC context of their own, so the platform sees nothing of them.
  npusim::Harness harness;
  return npusim::gpnpu::compile(workload, npusim::jobs_of(workload).at(0), chip,
                                {npusim::gpnpu::trials_on(harness)})
      .program;
}

}  // namespace

/// The registers and the interrupt around the chip.
class Gpnpu::Body : public npusim::RegisterTarget {
 public:
  SC_HAS_PROCESS(Body);
  Body(const sc_core::sc_module_name& name, Gpnpu& device, const npusim::Config& config,
       const npusim::Workload& workload, Timed timed)
      : RegisterTarget(name, kJobs + sizeof(std::uint32_t)),
        device_(device),
        parameters_(parameters_for_platform(config)),
        program_(program_for_platform(workload, parameters_)),
        frames_(workload.batch() * parameters_.batches_at_once()),
        context_(parameters_.clock),
        chip_("chip", context_, parameters_, program_) {
    device.registers.bind(socket);
    if (timed == Timed::loosely) {
      bridge_ = std::make_unique<npusim::BlockingBridge>(
          "bridge", 2 * parameters_.cores * parameters_.ddr_outstanding);
      chip_.memory.bind(bridge_->socket);
      bridge_->out.bind(device.memory);
    } else {
      chip_.memory.bind(device.memory);
    }
    SC_THREAD(run_jobs);
    SC_METHOD(drive_interrupt);
    sensitive << status_changed_;
  }

  std::uint64_t memory_size() const {
    return (program_.ddr_size * parameters_.batches_at_once()).count();
  }
  std::int64_t frames() const { return frames_; }

 private:
  bool is_plain_storage(std::uint64_t offset) const override {
    return offset == kBaseLow || offset == kBaseHigh;
  }

  bool obey(std::uint64_t offset, std::uint32_t value) override {
    if (offset == kControl) return (value & kStart) == 0 || start_job();
    if (offset != kStatus) return false;
    word(kStatus) &= ~(value & kDone);
    status_changed_.notify(sc_core::SC_ZERO_TIME);
    return true;
  }

  bool start_job() {
    const std::uint64_t base = std::uint64_t{word(kBaseHigh)} << 32 | word(kBaseLow);
    if ((word(kStatus) & kBusy) != 0 ||
        base > std::numeric_limits<std::int64_t>::max() - memory_size())
      return false;
    base_ = base;
    word(kStatus) |= kBusy;
    started_.notify(sc_core::SC_ZERO_TIME);
    return true;
  }

  void run_jobs() {
    const npusim::Clock clock(parameters_.clock);
    for (;;) {
      wait(started_);
      const sc_core::sc_time start = sc_core::sc_time_stamp();
      chip_.run_job_at(npusim::Bytes(static_cast<std::int64_t>(base_)));
      const auto cycles =
          static_cast<std::uint64_t>(clock.cycles(sc_core::sc_time_stamp() - start).count());
      word(kCyclesLow) = static_cast<std::uint32_t>(cycles);
      word(kCyclesHigh) = static_cast<std::uint32_t>(cycles >> 32);
      ++word(kJobs);
      word(kStatus) = kDone;
      status_changed_.notify(sc_core::SC_ZERO_TIME);
    }
  }

  void drive_interrupt() { device_.interrupt.write((word(kStatus) & kDone) != 0); }

  Gpnpu& device_;
  npusim::gpnpu::Parameters parameters_;
  npusim::gpnpu::Program program_;
  std::int64_t frames_;
  npusim::RunContext context_;
  npusim::gpnpu::OneProgramChip chip_;
  std::unique_ptr<npusim::BlockingBridge> bridge_;
  std::uint64_t base_ = 0;
  sc_core::sc_event started_;
  sc_core::sc_event status_changed_;
};

Gpnpu::Gpnpu(const sc_core::sc_module_name& name, const Config& config, const Workload& workload,
             Timed timed)
    : sc_module(name), body_(with_public_errors([&] {
        return std::make_unique<Body>("body", *this, contents_of(config), contents_of(workload),
                                      timed);
      })) {}

Gpnpu::~Gpnpu() = default;

std::uint64_t Gpnpu::memory_size() const { return body_->memory_size(); }

std::int64_t Gpnpu::frames_per_job() const { return body_->frames(); }

}  // namespace gpnpu_sim
