#include "fabric/kernel_scope.hpp"

#include <mutex>

#include "core/errors.hpp"
#include "fabric/clock.hpp"

// The SystemC library refers to sc_main even where a program has its own main.
extern "C" __attribute__((weak)) int sc_main(int /*count*/, char* /*arguments*/[]) { return 1; }

namespace npusim {
namespace {

using sc_core::sc_report_handler;

/// SystemC elaborates once per context, and replacing the context is outside the standard, so only
/// this class does it. A warning means that a module misuses the kernel, so no result may follow.
class KernelScope {
 public:
  KernelScope()
      : on_warning_(sc_report_handler::set_actions(sc_core::SC_WARNING, sc_core::SC_THROW)),
        on_error_(sc_report_handler::set_actions(sc_core::SC_ERROR, sc_core::SC_THROW)),
        previous_(sc_core::sc_curr_simcontext),
        context_(std::make_unique<sc_core::sc_simcontext>()) {
    sc_core::sc_curr_simcontext = context_.get();
  }
  ~KernelScope() {
    delete_threads();
    context_.reset();
    sc_core::sc_curr_simcontext = previous_;
    sc_report_handler::set_actions(sc_core::SC_WARNING, on_warning_);
    sc_report_handler::set_actions(sc_core::SC_ERROR, on_error_);
  }
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;

 private:
  /// SystemC 3.0.1 frees a context's coroutine package before the threads that still wait, whose
  /// destructors use it. With their modules gone, these threads are top-level objects.
  void delete_threads() {
#if SC_VERSION_MAJOR >= 3
    const auto& objects = sc_core::sc_get_top_level_objects(context_.get());
    for (size_t i = 0; i < objects.size();) {
      if (std::string_view(objects[i]->kind()) == "sc_thread_process") {
        delete objects[i];
      } else {
        ++i;
      }
    }
#endif
  }

  sc_core::sc_actions on_warning_;
  sc_core::sc_actions on_error_;
  sc_core::sc_simcontext* previous_;
  std::unique_ptr<sc_core::sc_simcontext> context_;
};

std::mutex one_at_a_time;

}  // namespace

std::unique_lock<std::mutex> hold_kernel() { return std::unique_lock(one_at_a_time); }

void in_fresh_kernel(const std::function<void()>& simulate) {
  const std::lock_guard lock(one_at_a_time);
  const KernelScope scope;
  try {
    simulate();
  } catch (const sc_core::sc_report& report) {
    if (std::string_view(report.get_msg_type()) == Clock::kTimeLimitReport)
      fail("{}", report.get_msg());
    fail_simulation("{}: {}", report.get_msg_type(), report.get_msg());
  }
}

}  // namespace npusim
