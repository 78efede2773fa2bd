// Which column of a SCALE-Sim topology holds what.
#pragma once

#include <map>

#include "core/diagnostic.hpp"
#include "io/csv.hpp"

namespace npusim {

enum class TopologyField {
  name,
  m,
  n,
  k,
  height,
  width,
  filter_height,
  filter_width,
  channels,
  filters,
  stride,
  stride_width,
  padding,
  groups,
  dilation,
  batch,
  sparsity
};

std::string_view title_of(TopologyField field);

struct TopologyHeader {
  bool gemm = false;
  std::vector<TopologyField> required;  ///< In the order in which SCALE-Sim reads them.
  std::map<TopologyField, size_t> columns;
  std::vector<std::string> headings;
  /// Notices about ignored columns, and about headings whose meaning had to be guessed.
  std::vector<Diagnostic> notices;

  /// "" where the file has no such column.
  std::string_view cell(const CsvRow& row, TopologyField field) const;
};

/// Nothing unless most of the required fields have a known heading in this row.
std::optional<TopologyHeader> as_topology_header(const CsvRow& row);

}  // namespace npusim
