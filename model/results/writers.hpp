#pragma once

#include <string>

#include "results/explanation.hpp"
#include "results/result.hpp"
#include "results/timeline.hpp"

namespace npusim {

/// Breaks `body` at spaces, and indents it under its label.
std::string labelled(const std::string& label, const std::string& body, size_t indent = 18);

/// A line for each figure that is not hidden.
std::string to_text(const std::vector<Figure>& figures);

/// Tables that a report in text shows only when it is asked to.
struct Details {
  bool layers = false;
  bool operators = false;
};

/// The report for a terminal. A list of independent kernels always shows its layers.
std::string to_text(const Result& result, Details details = {});

/// The report's first lines: the workload, the machine and the model's accuracy.
std::string header_text(const Result& result);

std::string to_text(const Explanation& explanation);

std::string to_json(const Result& result, const Explanation& explanation = {});

/// One page, with charts, that needs no network. `changes` is the run's table of sensitivity.
std::string to_html(const Result& result, const Table& changes);
/// In the Trace Event Format, which Perfetto opens.
std::string to_trace_events(const Timeline& timeline, const Result& result);
/// One row a layer, or with `by_operator` one an operator. The run's own figures repeat on each
/// row, in columns that begin with "run.".
std::string to_csv(const Result& result, bool by_operator = false);

/// A list of lists: the columns' keys, and then each row.
std::string to_json_rows(const Table& table);

/// The table `diagnostics`.
Table diagnostic_table(const std::vector<Diagnostic>& diagnostics);
/// Adds that table to the JSON object of a command.
std::string with_diagnostics(const std::string& json, const std::vector<Diagnostic>& diagnostics);
/// Its rows as one line of JSON, for a cell of a CSV.
std::string to_json_line(const std::vector<Diagnostic>& diagnostics);
/// The inverse of `to_json_line`. Nothing for any other text.
std::optional<std::vector<Diagnostic>> diagnostics_in(const std::string& json_line);

/// An object of `figures` and then `tables`, each a list of objects.
std::string to_json(const std::vector<Figure>& figures, const std::vector<Table>& tables);

}  // namespace npusim
