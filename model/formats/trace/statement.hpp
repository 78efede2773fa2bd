#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace npusim {

/// A name with an output's index, or a constant written in place.
struct TraceOperand {
  std::string name;
  int64_t output = 0;
  std::optional<TensorType> literal;
  std::vector<double> values;
};

/// One line of a trace, parsed but not yet resolved.
struct TraceStatement {
  enum class Kind {
    name,
    batch,
    frames,
    independent,
    input,
    constant,
    kernel,
    node,
    output,
    repeat,  ///< Or a loop, as `name` says.
    end
  };

  Kind kind = Kind::node;
  int64_t line = 0;
  std::string name;
  int64_t batch = 0;                   ///< Or the number of frames, or of repetitions.
  bool is_state = false;               ///< Of an input or an output.
  std::vector<TraceOperand> operands;  ///< An input's or a constant's type is its one operand.
  std::string type;                    ///< Of a node's operator.
  /// Lacks its operator, inputs and outputs. Every line sets `block`; a kernel line also `kernel`.
  Node node;
  std::vector<Shape> stated_shapes;
  std::vector<std::optional<DataType>> stated_types;
};

/// The attributes that hold a node's bit widths.
constexpr std::pair<std::string_view, int64_t BitWidths::*> kBitAttributes[] = {
    {"input_bits", &BitWidths::input},
    {"weight_bits", &BitWidths::weight},
    {"output_bits", &BitWidths::output}};

/// Checks the version line and parses the rest. Messages begin with `file`.
std::vector<TraceStatement> parse_statements(std::string_view text, const std::string& file);

}  // namespace npusim
