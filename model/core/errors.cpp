#include "core/errors.hpp"

namespace npusim {

Error::Error(Diagnostic diagnostic)
    : std::runtime_error(diagnostic.text()),
      diagnostic_(std::make_shared<Diagnostic>(std::move(diagnostic))) {}

void throw_input_error(std::string_view place, fmt::string_view message,
                       fmt::format_args arguments) {
  const Diagnostic diagnostic{"bad-input", fmt::vformat(message, arguments)};
  throw InputError(place.empty() ? diagnostic : diagnostic.at(std::string(place)));
}

void throw_simulation_error(fmt::string_view message, fmt::format_args arguments) {
  throw SimulationError({kInternalError, fmt::vformat(message, arguments)});
}

void cannot_run(std::string operator_name, std::string message, std::string advice) {
  throw CannotRun({"cannot-run", std::move(message), std::move(operator_name), std::move(advice)});
}

std::string line_of(std::string_view file, int64_t line) {
  return fmt::format("{}:{}", file, line);
}

}  // namespace npusim
