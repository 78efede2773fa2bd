#include <fcntl.h>
#include <unistd.h>

#include "arguments.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"

#include <csignal>
#include <cstdio>

namespace {

/// Opens /dev/null for each closed standard stream. Otherwise the next file opened would take its
/// descriptor, and messages would land in that file. The direction is wrong on purpose, so that
/// using the stream still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

int report(std::string_view label, const std::exception& error, npusim::cli::Status status) {
  npusim::log_error(label, error.what());
  return status;
}

int status_of(int count, char* words[]) {
  using namespace npusim::cli;
  occupy_closed_streams();
  // A file size limit is then an error like a full disk, and not a silent end.
  std::signal(SIGXFSZ, SIG_IGN);
  npusim::show_progress(true);
  try {
    const auto arguments = parse_arguments(count, words);
    if (!arguments) return done;
    npusim::set_verbosity(arguments->verbosity());
    return arguments->command(*arguments);
  } catch (const npusim::InputError& error) {
    return report("error", error, bad_input);
  } catch (const npusim::CannotRun& error) {
    return report("cannot run", error, unrunnable);
  } catch (const std::bad_alloc&) {
    npusim::log_error("error", "there is not enough memory for this input");
    return bad_input;
  } catch (const std::exception& error) {
    return report("internal error, please report it", error, internal_error);
  }
}

}  // namespace

int main(int count, char* words[]) {
  const int status = status_of(count, words);
  // Tearing down the libraries' statics would take 2% of a short run.
  std::fflush(nullptr);
  std::_Exit(status);
}
