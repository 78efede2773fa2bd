#pragma once

#include "fabric/chip_model.hpp"
#include "fabric/counter.hpp"
#include "fabric/harness.hpp"
#include "support/helpers.hpp"

namespace npusim {

/// Gives all its cycles to one category, but for those that it is told to lose.
struct ToyChip : ChipModel {
  ToyChip(const sc_core::sc_module_name& name, RunContext& context)
      : ChipModel(name), clock(context.clock), done("accesses", context.watchdog) {
    context.declare_category({"all", ""}, [this] { return clock.now() - lost; });
  }

  const Clock& clock;
  Counter done;
  Cycles lost;
};

/// At 1 GHz, with protocol monitors.
template <typename Toy, typename... Arguments>
Statistics simulate(const decltype(Simulation::memory)& memory = {},
                    const Arguments&... arguments) {
  Harness::Options options;
  options.checks_protocol = true;
  return Harness(options).simulate({Hertz(1'000'000'000), memory, [&](RunContext& context) {
                                      return std::make_unique<Toy>("chip", context, arguments...);
                                    }});
}

}  // namespace npusim
