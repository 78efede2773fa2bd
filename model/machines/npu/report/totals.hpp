// Sums over a program that several parts of the report need.
#pragma once

#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"

namespace npusim::npu {

/// Of one core. It is the array's, unless the fallback has more.
inline int64_t peak_macs_of(const Parameters& chip) {
  return std::max({chip.macs(), ceil_to_int(real(chip.fallback_macs) * chip.fallback_clock.real() /
                                            chip.clock.real())});
}

inline std::vector<std::vector<const Task*>> tasks_by_layer(const Program& program) {
  std::vector<std::vector<const Task*>> tasks(program.layers.size());
  for (const Task& task : program.tasks) tasks[task.layer].push_back(&task);
  return tasks;
}

/// In one run of the program.
inline int64_t hardware_layers_of(const Program& program) {
  int64_t layers = 0;
  for (const Task& task : program.tasks) layers += task.engine == Engine::fallback ? 0 : task.times;
  return layers;
}

/// To and from DDR.
struct Traffic {
  Bytes read;
  Bytes written;
};

inline Traffic traffic_of(const std::vector<const Task*>& tasks, const Program& program,
                          int64_t times) {
  Traffic traffic;
  for (const Task* task : tasks) {
    for (const Transfers* transfers : task->transfers()) {
      for (const Transfer& transfer : *transfers) {
        if (!program.buffers[transfer.buffer].is_on_chip)
          (transfers == &task->output ? traffic.written : traffic.read) +=
              Bytes(transfer.bytes) * task->times * times;
      }
    }
  }
  return traffic;
}

}  // namespace npusim::npu
