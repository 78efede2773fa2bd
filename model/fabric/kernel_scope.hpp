#pragma once

#include <functional>
#include <mutex>

namespace npusim {

/// Calls `simulate`, which builds modules, starts the kernel and destroys them again, in a SystemC
/// context of its own. The kernel is one to a process, so other threads wait their turn here. What
/// the kernel reports becomes one of our errors.
void in_fresh_kernel(const std::function<void()>& simulate);
/// Waits for a running simulation to end, and keeps other threads from starting one. Hold it over a
/// fork, or the child may find the kernel locked for ever.
std::unique_lock<std::mutex> hold_kernel();

}  // namespace npusim
