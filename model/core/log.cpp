#include "core/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "core/printable.hpp"
#include "core/quantities.hpp"

namespace npusim {
namespace {

thread_local Listener* listener = nullptr;
thread_local Transcript* transcript = nullptr;

spdlog::logger& logger() {
  static spdlog::logger plain = [] {
    spdlog::logger made("gpnpu-sim", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    // No time stamp, so that runs repeat to the byte. No line end, as a status line has none.
    made.set_formatter(
        std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::utc, ""));
    return made;
  }();
  return plain;
}

spdlog::level::level_enum level_of(Verbosity verbosity) {
  constexpr std::array levels{spdlog::level::err, spdlog::level::info, spdlog::level::debug,
                              spdlog::level::trace};
  return levels.at(static_cast<size_t>(verbosity));
}

/// A pipe with no reader and a file at its size limit answer a write with a fatal signal. While
/// this lives, such a write only fails.
class HarmlessWrites {
 public:
  HarmlessWrites() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGPIPE);
    sigaddset(&signals_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals_, &mask_before_);
  }
  ~HarmlessWrites() {
    const timespec no_wait{};
    while (sigtimedwait(&signals_, nullptr, &no_wait) > 0) continue;
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
  }
  HarmlessWrites(const HarmlessWrites&) = delete;
  HarmlessWrites& operator=(const HarmlessWrites&) = delete;

 private:
  sigset_t signals_{};
  sigset_t mask_before_{};
};

void emit(spdlog::level::level_enum level, const std::string& text) {
  if (!logger().should_log(level)) return;
  const HarmlessWrites guard;
  logger().log(level, spdlog::string_view_t(text));
}

void emit_line(spdlog::level::level_enum level, std::string_view label, std::string_view text) {
  if (listener == nullptr) {
    if (logger().should_log(level))
      emit(level, fmt::format("{}: {}\n", label, printable_lines(text)));
  } else if (level >= level_of(listener->verbosity)) {
    listener->lines.push_back({std::string(label), printable_lines(text)});
  }
}

struct Progress {
  bool is_shown = false;
  Stopwatch since_start;
  double due_at = 5;
};

Progress& progress() {
  static Progress state;
  return state;
}

}  // namespace

Listener::Listener(Verbosity verbosity, std::function<void()> poll)
    : verbosity(verbosity), poll_(std::move(poll)) {
  listener = this;
}

Listener::~Listener() { listener = nullptr; }

void Listener::poll() {
  constexpr double interval = 0.05;
  if (listener == nullptr || !listener->poll_ || listener->since_poll_.seconds() < interval) return;
  listener->since_poll_ = {};
  // The callback may itself call the simulator, so the listener is detached while it runs.
  Listener* const polled = std::exchange(listener, nullptr);
  polled->poll_();
  listener = polled;
}

void Listener::stop_polling() {
  if (listener != nullptr) listener->poll_ = nullptr;
}

Transcript::Transcript() : outer_(std::exchange(transcript, this)) {}

Transcript::~Transcript() { transcript = outer_; }

void show_progress(bool shown) { progress() = {shown, {}}; }

void log_progress(const std::function<std::string()>& text) {
  Listener::poll();
  Progress& state = progress();
  if (!state.is_shown || state.since_start.seconds() < state.due_at) return;
  const double seconds = state.since_start.seconds();
  // The interval grows, so that the log of a run that takes hours stays short.
  state.due_at = seconds + std::clamp(seconds / 4, 5.0, 300.0);
  log_notice("progress", fmt::format("after {:.0f} s, {}", seconds, text()));
}

void set_verbosity(Verbosity verbosity) { logger().set_level(level_of(verbosity)); }

bool is_logged(Verbosity verbosity) {
  return listener != nullptr ? verbosity <= listener->verbosity
                             : logger().should_log(level_of(verbosity));
}

void log_error(std::string_view label, std::string_view text) {
  emit_line(spdlog::level::err, label, text);
}

void log_warnings(const std::vector<Diagnostic>& warnings) {
  log_diagnostics(as_warnings(warnings));
}

void log_diagnostics(const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    if (transcript != nullptr) transcript->diagnostics.push_back(diagnostic);
    if (diagnostic.is_warning) {
      emit_line(spdlog::level::warn, "warning", diagnostic.text());
    } else {
      log_notice("note", diagnostic.text());
    }
  }
}

void log_notice(std::string_view label, std::string_view text) {
  emit_line(level_of(Verbosity::notices), label, text);
}

void log_phase(std::string_view text) { emit_line(level_of(Verbosity::phases), "phase", text); }

void log_status(std::string_view text) {
  if (listener == nullptr && isatty(STDERR_FILENO) != 0)
    emit(level_of(Verbosity::notices), fmt::format("\r{}\033[K", text));
}

void log_decision(std::string_view subject, const Alternative& chosen,
                  const std::optional<Alternative>& runner_up, std::string_view unit) {
  const auto described = [&](const Alternative& alternative) {
    return fmt::format("{} (estimate {} {})", alternative.name,
                       with_commas(saturate(std::round(alternative.estimate))), unit);
  };
  emit_line(level_of(Verbosity::decisions), "decision",
            fmt::format("{}: chose {}; {}", subject, described(chosen),
                        runner_up ? "runner-up " + described(*runner_up) : "no runner-up fits"));
}

}  // namespace npusim
