#include "explore/workers.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <list>
#include <system_error>

#include "core/arithmetic.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "core/stopwatch.hpp"
#include "fabric/kernel_scope.hpp"

namespace npusim {
namespace {

using Task = std::function<std::string(int64_t)>;

int64_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// `send_all` and `receive_all` give false when the other process is gone.
bool send_all(int socket, const void* data, size_t size) {
  for (const char* at = static_cast<const char*>(data); size > 0;) {
    const ssize_t sent = send(socket, at, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent <= 0) return false;
    at += sent;
    size -= sent;
  }
  return true;
}

bool receive_all(int socket, void* data, size_t size) {
  for (char* at = static_cast<char*>(data); size > 0;) {
    const ssize_t received = recv(socket, at, size, 0);
    if (received < 0 && errno == EINTR) continue;
    if (received <= 0) return false;
    at += received;
    size -= received;
  }
  return true;
}

struct ReplyHeader {
  size_t text_size;
  size_t failure_size;
};

[[noreturn]] void serve_tasks(int socket, const Task& task) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Ctrl-C reaches the whole group. The parent decides, so that no task is mistaken for a crash.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  show_progress(false);
  Listener::stop_polling();
  for (int64_t number = 0; receive_all(socket, &number, sizeof number);) {
    TaskResult result;
    try {
      result.text = task(number);
    } catch (const Error& error) {
      result = {error.what(), error.diagnostic().kind};
    } catch (const std::exception& error) {
      result = {error.what(), kInternalError};
    }
    const ReplyHeader header{result.text.size(), result.failure.size()};
    result.text.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
    result.text += result.failure;
    if (!send_all(socket, result.text.data(), result.text.size())) break;
  }
  _exit(0);
}

class Worker {
 public:
  explicit Worker(const Task& task) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0) fail_to_start();
    {
      const auto kernel = hold_kernel();
      process_ = fork();
    }
    if (process_ < 0) fail_to_start();
    close(sockets[process_ == 0 ? 0 : 1]);
    if (process_ == 0) serve_tasks(sockets[1], task);
    socket_ = sockets[0];
  }
  ~Worker() {
    stop();
    close(socket_);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  int socket() const { return socket_; }
  int64_t task() const { return task_; }
  bool alive() const { return process_ > 0; }
  /// The time spent on the present task. This is called many times a second, so a long gap between
  /// calls is a suspension such as Ctrl-Z, and is left out.
  double seconds_at_work() {
    constexpr double longest_gap = 0.25;
    return worked_ += std::min(std::exchange(since_, {}).seconds(), longest_gap);
  }

  void give(int64_t task) {
    task_ = task;
    since_ = {};
    worked_ = 0;
    send_all(socket_, &task, sizeof task);
  }

  TaskResult collect() {
    ReplyHeader header{};
    if (receive_all(socket_, &header, sizeof header)) {
      std::string reply(header.text_size + header.failure_size, '\0');
      if (receive_all(socket_, reply.data(), reply.size()))
        return {reply.substr(0, header.text_size), reply.substr(header.text_size)};
    }
    const int status = stop();
    return {
        WIFSIGNALED(status) ? fmt::format("crashed: {}", strsignal(WTERMSIG(status))) : "crashed",
        kCrashed};
  }

  /// Gives the status with which the process ended.
  int stop() {
    int status = 0;
    if (!alive()) return status;
    kill(process_, SIGKILL);
    waitpid(std::exchange(process_, 0), &status, 0);
    return status;
  }

 private:
  [[noreturn]] static void fail_to_start() {
    fail("cannot start a worker process: {}; lower -j", std::strerror(errno));
  }

  pid_t process_ = 0;
  int socket_ = -1;
  int64_t task_ = 0;
  Stopwatch since_;
  double worked_ = 0;
};

}  // namespace

void run_in_workers(const WorkerOptions& options,
                    const std::function<std::optional<int64_t>()>& next, const Task& task,
                    const std::function<void(int64_t, const TaskResult&)>& on_result) {
  constexpr int watch_milliseconds = 20;
  constexpr int patience_milliseconds = 5000;
  Stopwatch since_a_result;
  const int64_t processes = options.processes > 0 ? options.processes : usable_cores();
  std::list<Worker> workers;
  for (std::optional<int64_t> waiting = next(); waiting || !workers.empty();) {
    for (; waiting && count_of(workers) < processes; waiting = next())
      workers.emplace_back(task).give(*waiting);
    std::vector<pollfd> sockets = mapped(workers, [](const Worker& worker) {
      return pollfd{worker.socket(), POLLIN, 0};
    });
    Listener::poll();
    if (poll(sockets.data(), sockets.size(), watch_milliseconds) == 0 &&
        since_a_result.seconds() * 1000 >= patience_milliseconds)
      log_progress([&] {
        return fmt::format("{}waiting {:.0f} s for the next result",
                           options.progress ? options.progress() + "; " : "",
                           since_a_result.seconds());
      });
    auto worker = workers.begin();
    for (const pollfd& socket : sockets) {
      if (socket.revents == 0 &&
          (options.timeout <= 0 || worker->seconds_at_work() < options.timeout)) {
        ++worker;
        continue;
      }
      if (socket.revents == 0) worker->stop();
      const int64_t ended = worker->task();
      const TaskResult result =
          worker->alive()
              ? worker->collect()
              : TaskResult{fmt::format("timed out after {} s", options.timeout), kTimedOut};
      if (waiting && worker->alive()) {
        (worker++)->give(*waiting);
        waiting = next();
      } else {
        worker = workers.erase(worker);
      }
      since_a_result = {};
      on_result(ended, result);
    }
  }
}

std::vector<TaskResult> run_in_workers(const WorkerOptions& options, int64_t count,
                                       const Task& task) {
  std::vector<TaskResult> results(count);
  int64_t given = 0;
  run_in_workers(
      options, [&] { return given < count ? std::optional(given++) : std::nullopt; }, task,
      [&](int64_t number, const TaskResult& result) {
        results[number] = result;
        log_progress(
            [&] { return fmt::format("{} of {} runs of this step have started", given, count); });
      });
  return results;
}

}  // namespace npusim
