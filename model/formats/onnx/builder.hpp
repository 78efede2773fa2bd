#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "formats/draft.hpp"
#include "graph/evaluate.hpp"

namespace npusim {

/// Stands for an optional input that was left out.
constexpr TensorId kAbsent = -1;

using Tensors = std::vector<TensorId>;

/// An ONNX node with its inputs resolved. A tensor attribute counts as a last input.
struct SourceNode {
  std::string name;
  std::string type;
  int64_t opset = 0;
  Tensors inputs;
  int64_t output_count = 1;
  Attributes attributes;

  bool has(size_t input) const { return input < inputs.size() && inputs[input] != kAbsent; }
  /// Refuses an absent one.
  TensorId input(size_t index) const;
  /// Those of `indices` that are present.
  Tensors present(std::initializer_list<size_t> indices) const;
};

/// Adds nodes to a draft, folding those whose inputs are all constant.
class Builder {
 public:
  explicit Builder(Draft& draft) : draft_(draft) {}

  Graph& graph() { return draft_.graph(); }
  TensorType type(TensorId id) const { return draft_.graph().tensor(id).type; }
  void notice(const Diagnostic& notice) { draft_.add_notice(notice); }

  /// Drops the attributes that the operator does not have.
  Tensors emit(const std::string& name, std::string_view type, Tensors inputs,
               const Attributes& attributes, int64_t output_count);
  TensorId emit(const std::string& name, std::string_view type, Tensors inputs,
                const Attributes& attributes = {}) {
    return emit(name, type, std::move(inputs), attributes, 1)[0];
  }

  TensorId constant(TensorType type, Values values = {}, std::string name = "");
  /// Whether a constant of this type is small enough to evaluate.
  bool can_hold(const TensorType& type) const;
  /// The values of an operand that fixes a shape. Refuses one that depends on the data.
  Values known(TensorId id, std::string_view role) const;
  std::vector<int64_t> known_integers(TensorId id, std::string_view role) const;
  double known_scalar(TensorId id, std::string_view role) const;

  /// Records that a tensor is held as integers, which sets its producer's and readers' precision.
  void mark_quantized(TensorId id, DataType stored);

  TensorId make_sequence(Tensors elements);
  Tensors sequence_of(TensorId id) const;

 private:
  Tensors fold(const Node& node, const std::vector<TensorType>& types);
  std::optional<Precision> quantized_precision(const Node& node) const;

  Draft& draft_;
  int64_t held_values_ = 0;
  std::unordered_map<TensorId, Precision> quantized_;
  std::unordered_map<TensorId, Tensors> sequences_;
};

}  // namespace npusim
