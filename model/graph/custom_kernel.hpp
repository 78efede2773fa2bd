#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/operators.hpp"

namespace npusim {

/// A user's description of an operator, as docs/kernels.md defines it. Sizes and counts are
/// expressions, which may name the operands' dimensions and the node's attributes.
struct KernelDescription {
  struct Output {
    int64_t like_input = 0;  ///< Gives the shape and the type where they are not stated.
    std::optional<std::vector<std::string>> shape;
    std::optional<DataType> type;
  };
  /// Cycles that the user measured on an array of `rows` × `cols` PEs.
  struct Measurement {
    std::string cycles;
    int64_t rows = 1;
    int64_t cols = 1;
    std::string outputs;  ///< Elements that the measured run produced; "" for the node's own count.
  };
  /// An expression for each kind of work, under the keys of `kKernelWork`.
  using Work = std::map<std::string, std::string>;

  std::string domain;  ///< "" matches any.
  std::string type;
  /// If empty, the outputs come from the replaced operator's shape rule or the workload's file.
  std::vector<Output> outputs;
  Work per_output;
  Work per_input;
  std::vector<std::string> window;  ///< Its height and width, or none.
  Bytes scratch;
  std::optional<Measurement> measured;
  std::string counted;  ///< How the user arrived at the figures.

  std::string name() const { return domain.empty() ? type : domain + "." + type; }
};

/// A described operator, which nodes share.
class CustomKernel {
 public:
  explicit CustomKernel(KernelDescription description);
  CustomKernel(const CustomKernel&) = delete;
  CustomKernel& operator=(const CustomKernel&) = delete;

  const KernelDescription& description() const { return description_; }
  /// Has Family::custom, and the attributes of both the description and the replaced operator.
  const Operator& op() const { return op_; }
  /// The operator of the table whose cost it replaces, or null.
  const Operator* replaced() const { return replaced_; }
  /// Whether only the workload's file can tell the outputs.
  bool needs_recorded_outputs() const {
    return description_.outputs.empty() && replaced_ == nullptr;
  }

  std::vector<TensorType> infer(const Signature& node,
                                const std::vector<TensorType>& recorded) const;

 private:
  KernelDescription description_;
  const Operator* replaced_;
  std::string attribute_names_;
  Operator op_;
};

using KernelPointer = std::shared_ptr<const CustomKernel>;

/// Counts of each kind of work.
struct KernelWork {
  double macs = 0;
  double alu = 0;
  double nonlinear = 0;
  double divides = 0;
  double neighbours = 0;
  double addresses = 0;
};

constexpr std::pair<std::string_view, double KernelWork::*> kKernelWork[] = {
    {"macs", &KernelWork::macs},
    {"alu", &KernelWork::alu},
    {"nonlinear", &KernelWork::nonlinear},
    {"divides", &KernelWork::divides},
    {"neighbours", &KernelWork::neighbours},
    {"addresses", &KernelWork::addresses}};

/// A description, worked out for one node.
struct KernelCost {
  KernelWork per_output;  ///< Measured cycles count here, as ALU instructions.
  KernelWork per_input;   ///< For each element of the first input.
  KernelWork total;
  int64_t outputs = 0;  ///< Elements of all outputs.
  int64_t window_rows = 1;
  int64_t window_cols = 1;
  Bytes scratch;
  bool is_measured = false;
};

/// Refuses an expression that gives no sound count for this node.
KernelCost cost_of(const KernelDescription& kernel, const Signature& node,
                   const std::vector<TensorType>& outputs);

}  // namespace npusim
