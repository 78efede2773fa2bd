// All that goes to standard error. Only log.cpp includes spdlog, which is slow to compile.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.hpp"
#include "core/stopwatch.hpp"

namespace npusim {

/// Each level includes the levels before it.
enum class Verbosity { errors, notices, phases, decisions };

void set_verbosity(Verbosity verbosity);
bool is_logged(Verbosity verbosity);

// Logging never fails, even if standard error is closed or full.
void log_error(std::string_view label, std::string_view text);
void log_warnings(const std::vector<Diagnostic>& warnings);
/// Each as a warning or as a note, whichever it is.
void log_diagnostics(const std::vector<Diagnostic>& diagnostics);
/// News of the program's own work. What bears on a result is a Diagnostic.
void log_notice(std::string_view label, std::string_view text);
void log_phase(std::string_view text);
/// Overwrites the terminal's status line; "" clears it. Silent unless standard error is a terminal.
void log_status(std::string_view text);

/// Turns `log_progress` on or off, and restarts its clock. It is off by default.
void show_progress(bool shown);
/// Call it often. It writes a line now and then, once the work has taken 5 s.
void log_progress(const std::function<std::string()>& text);

/// While a Listener lives, it collects its thread's log lines in place of standard error. For
/// programs that embed the simulator.
class Listener {
 public:
  struct Line {
    std::string label;
    std::string text;
  };

  /// `poll` is called several times a second during long work, and ends that work by throwing.
  Listener(Verbosity verbosity, std::function<void()> poll);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  /// Calls this thread's `poll` callback, if there is one and it has not just been called.
  static void poll();
  /// For a forked process, which must not call back into the embedding program.
  static void stop_polling();

  const Verbosity verbosity;
  std::vector<Line> lines;

 private:
  std::function<void()> poll_;
  Stopwatch since_poll_;
};

/// While a Transcript lives, it keeps the warnings and notices that its thread logs, at any
/// verbosity, so that a command's files can hold them too.
class Transcript {
 public:
  Transcript();
  ~Transcript();
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;

  std::vector<Diagnostic> diagnostics;

 private:
  Transcript* outer_;
};

/// One way in which a compiler could do something, and what it expects that to cost.
struct Alternative {
  std::string name;
  double estimate = 0;
};

/// Where finding the runner-up takes time, ask `is_logged(Verbosity::decisions)` first.
void log_decision(std::string_view subject, const Alternative& chosen,
                  const std::optional<Alternative>& runner_up, std::string_view unit = "cycles");

}  // namespace npusim
