#include "arguments.hpp"
#include "base/errors.hpp"

namespace {

int report(std::string_view kind, const std::exception& error, npusim::cli::Status status) {
  fmt::print(stderr, "{}: {}\n", kind, error.what());
  return status;
}

}  // namespace

int main(int count, char* words[]) {
  using namespace npusim::cli;
  try {
    const auto arguments = parse_arguments(count, words);
    return arguments ? arguments->command(*arguments) : done;
  } catch (const npusim::InputError& error) {
    return report("error", error, bad_input);
  } catch (const npusim::CannotRun& error) {
    return report("cannot run", error, cannot_run);
  } catch (const std::exception& error) {
    return report("internal error, please report it", error, internal_error);
  }
}
