#include "fabric/watchdog.hpp"

#include <fmt/format.h>

#include "fabric/counter.hpp"

namespace npusim {

void Watchdog::end(const sc_core::sc_object* process) {
  waits_.erase(std::find_if(waits_.begin(), waits_.end(),
                            [&](const Wait& wait) { return wait.process == process; }));
}

std::string Watchdog::describe() const {
  std::string text;
  for (const Wait& wait : waits_) {
    text += fmt::format("\n  {} waits for {} {}, and there are {}", wait.process->name(),
                        wait.needed, wait.counter->what(), wait.counter->value());
  }
  return text;
}

}  // namespace npusim
