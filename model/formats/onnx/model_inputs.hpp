#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "formats/builder/builder.hpp"

namespace npusim::onnx {
class GraphProto;
class ValueInfoProto;
}  // namespace npusim::onnx

namespace npusim {

/// A model's inputs, and the sizes that its symbolic dimensions take.
class ModelInputs {
 public:
  /// `inner` are tensors that become inputs as well, so that --input may name them.
  ModelInputs(const onnx::GraphProto& graph, const std::set<std::string>& inner,
              const ReadOptions& options, Builder& builder);

  /// Adds the inputs, and gives each one's name and tensor. Refuses the dimensions that remain
  /// unbound, all in one message.
  std::vector<std::pair<std::string, TensorId>> add();

  /// The type that the file records for a tensor, if all of its sizes are known.
  std::optional<TensorType> recorded_type(const std::string& name) const;
  /// Whether --input replaces a size that the file fixes, which outdates what it records.
  bool are_resized() const { return are_resized_; }

 private:
  using Input = const onnx::ValueInfoProto*;

  int batch_axis_of(Input input) const;
  void collect_symbols(Input input, std::vector<std::string>& symbols);
  std::vector<std::string> parts_of(const std::string& symbol) const;
  bool is_batch(const std::string& symbol, bool comes_first) const;
  std::optional<int64_t> worked_out(const std::string& symbol) const;
  void refuse_contradictions() const;
  Shape shape_of(Input input);
  int64_t size_of(Input input, int axis);

  const onnx::GraphProto& graph_;
  const ReadOptions& options_;
  Builder& builder_;
  std::vector<Input> inputs_;
  std::map<std::string, int64_t> bound_;
  std::set<std::string> with_batch_second_;
  std::set<std::string> first_symbols_;  ///< Symbols on an input's batch axis.
  std::set<std::string> inner_symbols_;  ///< Symbols on any other axis.
  std::vector<std::string> unbound_;
  bool are_resized_ = false;
  mutable std::map<std::string_view, Input> records_;  ///< Filled when it is first needed.
};

}  // namespace npusim
