#pragma once

#include <functional>

namespace npusim {

/// Calls `simulate`, which builds modules, starts the kernel and destroys them again, in a SystemC
/// context of its own. The kernel is one to a process, so other threads wait their turn here. What
/// the kernel reports becomes one of our errors.
void in_fresh_kernel(const std::function<void()>& simulate);
/// Calls `action` between simulations, and keeps other threads from starting one meanwhile.
void while_no_kernel_runs(const std::function<void()>& action);

}  // namespace npusim
