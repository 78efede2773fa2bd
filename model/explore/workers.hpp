#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace npusim {

/// What a task gave, or why it gave nothing.
struct TaskResult {
  std::string text;
  /// "" on success. Otherwise kCrashed, kTimedOut, or the kind of the error that the task threw.
  std::string failure = "";

  bool failed() const { return !failure.empty(); }
};
constexpr const char* kCrashed = "crashed";
constexpr const char* kTimedOut = "timed-out";

struct WorkerOptions {
  int64_t processes = 0;  ///< 0 for one on each core that this process may use.
  double timeout = 0;     ///< Seconds for one task, or 0 for no limit.
  /// How far the whole work is, for the lines that tell of a long wait.
  std::function<std::string()> progress = nullptr;
};

/// Runs tasks in forked processes, which share all that is loaded by now. Threads would not do:
/// SystemC has one kernel to a process, and a crash should cost only one task. `next` gives task
/// numbers until it gives nothing, and `on_result` is called as each task ends.
void run_in_workers(const WorkerOptions& options,
                    const std::function<std::optional<int64_t>()>& next,
                    const std::function<std::string(int64_t)>& task,
                    const std::function<void(int64_t, const TaskResult&)>& on_result);

/// The same for tasks 0 to `count` - 1, with the results in that order.
std::vector<TaskResult> run_in_workers(const WorkerOptions& options, int64_t count,
                                       const std::function<std::string(int64_t)>& task);

}  // namespace npusim
