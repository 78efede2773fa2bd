// What stands behind the public types.
#pragma once

#include "core/errors.hpp"
#include "driver/simulator.hpp"
#include "gpnpu-sim/simulator.hpp"

namespace gpnpu_sim {

struct Config::Data : npusim::Config {};
struct Workload::Data : npusim::Workload {};

template <typename Handle>
const typename Handle::Data& contents_of(const Handle& handle) {
  if (!handle.data) throw InputError("a config or a workload must be loaded before it is used");
  return *handle.data;
}

template <typename Action>
auto with_public_errors(Action action) {
  try {
    return action();
  } catch (const npusim::InputError& error) {
    throw InputError(error.what());
  } catch (const npusim::CannotRun& error) {
    throw CannotRun(error.what());
  }
}

}  // namespace gpnpu_sim
