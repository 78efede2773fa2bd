// A validation as text, Markdown and JSON.
#include "accuracy/validate.hpp"
#include "core/containers.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

Table listed_rows_of(const Validation::Part& part) {
  Table table = part.rows;
  if (!part.suite.listed) return table;
  const size_t error = table.place_of("error");
  std::stable_sort(table.rows.begin(), table.rows.end(), [&](const auto& a, const auto& b) {
    return std::abs(number_in(a[error]).value_or(0)) > std::abs(number_in(b[error]).value_or(0));
  });
  table.rows.resize(std::min(count_of(table.rows), *part.suite.listed));
  return table;
}

std::string heading_of(const Validation::Part& part) {
  const int64_t all = count_of(part.rows.rows);
  const int64_t listed = part.suite.listed.value_or(all);
  return part.suite.title +
         (listed < all ? fmt::format(" (the worst {} of {})", listed, with_commas(all)) : "");
}

}  // namespace

std::string verdict_of(const Validation& validation) {
  constexpr double large = 0.25;
  std::vector<std::string> misses;
  for (const Validation::Part& part : validation.parts) {
    std::vector<double> errors;
    for (size_t row = 0; row < part.rows.rows.size(); ++row) {
      const double error = std::abs(number_in(part.rows.at(row, "error")).value_or(0));
      if (error > large) errors.push_back(error);
    }
    if (errors.empty()) continue;
    misses.push_back(fmt::format("{} in '{}' (up to {:.0f}%)", errors.size(), part.suite.title,
                                 100 * *std::max_element(errors.begin(), errors.end())));
  }
  const Table summary = validation.all(&Validation::Part::summary);
  const bool all_gated = all_of(sequence<size_t>(0, summary.rows.size()), [&](size_t row) {
    return summary.at(row, "verdict") != Value("reported");
  });
  std::string verdict = !validation.passed ? "Outside a tolerance."
                        : all_gated
                            ? "No error has passed its tolerance."
                            : "No error has passed its tolerance, but some figures have none.";
  if (misses.empty()) return verdict;
  return fmt::format(
      "{} A tolerance only guards against regressions, and these figures miss by over {:g}%: {}.",
      verdict, 100 * large, join(misses, "; "));
}

std::string to_text(const Validation& validation) {
  std::string text;
  for (const Validation::Part& part : validation.parts)
    text += fmt::format("{}\n{}\n", printable(heading_of(part)), to_text(listed_rows_of(part)));
  return text + to_text(validation.all(&Validation::Part::summary)) + '\n' +
         labelled("-", verdict_of(validation), 2);
}

std::string to_markdown(const Validation& validation) {
  std::string text =
      std::string(kValidationHeading) +
      " Errors are simulated / measured - "
      "1, and the summary is of their\n"
      "sizes. A *fitted* figure set parameters, so its error is no validation. A *tested* one did "
      "not. A\n"
      "*derived* one has no free parameter behind it. A *cross-validated* one is predicted by a "
      "fit to the others.\n"
      "Columns marked x give the error as a factor, either way.\n\n" +
      to_markdown(validation.all(&Validation::Part::summary)) + '\n' + verdict_of(validation) +
      '\n';
  for (const Validation::Part& part : validation.parts) {
    text += fmt::format("\n## {}\n\n{}{}", heading_of(part),
                        part.suite.note.empty() ? "" : part.suite.note + "\n\n",
                        to_markdown(listed_rows_of(part)));
  }
  return text;
}

std::string to_json(const Validation& validation) {
  return to_json(
      {datum("schema", kResultSchema), datum("version", std::string(version())),
       datum("passed", validation.passed), datum("verdict", verdict_of(validation))},
      {validation.all(&Validation::Part::summary), validation.all(&Validation::Part::rows)});
}

}  // namespace npusim
