#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/diagnostic.hpp"

namespace npusim {

/// The figures of a report that Quadric's instruction set simulator printed.
struct PostIssReport {
  /// In base units, under the key of the same figure in a Result.
  std::map<std::string, double> figures;
  /// The chip's parameters in base units, under their config keys.
  std::map<std::string, double> hardware;
  /// Half of the last printed digit of each figure, in the same unit.
  std::map<std::string, double> rounding;
  std::vector<Diagnostic> warnings;
};

/// Reads the report's tables and bars from among log lines. Messages begin with `file`.
PostIssReport parse_post_iss_report(std::string_view text, const std::string& file);

}  // namespace npusim
