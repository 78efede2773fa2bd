#pragma once

#include "workloads/generative/generation.hpp"

namespace npusim::generative {

/// Adds operators to a request's graph, in blocks, with the precisions that were asked for. They
/// are named after the modules of Hugging Face's transformers.
class Writer {
 public:
  explicit Writer(const Generation& asked);

  /// `prefix` goes before the names of the step's operators.
  void begin_step(Step& step, std::string prefix);
  /// A block that runs `times` in each pass, with weights of its own each time. `scope` goes before
  /// its operators' names. Without `formats` it is in fp16 if the checkpoint is quantized.
  void begin_block(std::string scope, const WeightFormats* formats, int64_t times = 1);
  /// A block that ends each pass of several steps.
  void begin_shared_block(const std::vector<Step*>& steps, const WeightFormats* formats);

  TensorId operator()(const std::string& name, std::string_view type, std::vector<TensorId> inputs,
                      Attributes attributes = {}) {
    return all_of_them(name, type, std::move(inputs), std::move(attributes))[0];
  }
  /// Gives all of the operator's outputs.
  std::vector<TensorId> all_of_them(const std::string& name, std::string_view type,
                                    std::vector<TensorId> inputs, Attributes attributes);

  TensorId linear(const std::string& name, TensorId input, int64_t outputs, bool has_bias = false);
  TensorId norm(const std::string& name, TensorId input, Norms norms = {});
  TensorId reshape(const std::string& name, TensorId data, const Shape& shape);
  TensorId transpose(const std::string& name, TensorId data, const Axes& order);
  std::vector<TensorId> split(const std::string& name, TensorId data, const Shape& sizes,
                              int64_t axis = -1);
  /// Adds no operator if that is the whole axis.
  TensorId slice(const std::string& name, TensorId data, int64_t axis, int64_t first, int64_t end);
  /// Adds no operator for a single part.
  TensorId join(const std::string& name, std::vector<TensorId> parts, int64_t axis);

  TensorId weights(Shape shape) { return graph.add_constant({DataType::f32, std::move(shape)}); }
  TensorId input(const std::string& name, TensorType type);
  /// An input that all blocks of the step share.
  TensorId input_of_the_step(const std::string& name, const TensorType& type);
  void output(const std::string& name, TensorId tensor) {
    graph.add_output(prefix_ + name, tensor);
  }
  /// State that an earlier step left, and state for a later one.
  TensorId state(const std::string& name, TensorType type);
  TensorId keep(TensorId tensor);
  /// The type of a cache's rows, where that is not the activations'.
  std::optional<DataType> cache_type() const;

  Shape shape(TensorId tensor) const { return graph.shape(tensor); }
  int64_t width(TensorId tensor) const { return graph.shape(tensor).back(); }

  Graph graph;

 private:
  void follow_checkpoint(Node& node, const std::string& name, const WeightFormat& usual) const;
  void follow_rules(Node& node, const std::string& name) const;

  const Generation& asked_;
  Step* step_ = nullptr;
  std::string prefix_;
  std::string scope_;
  const WeightFormats* formats_ = nullptr;
  std::vector<Repetition> around_the_step_;
  Block block_{-1};
  int64_t repetitions_ = 0;
  std::map<std::pair<std::string, Shape>, TensorId> inputs_of_the_step_;
};

}  // namespace npusim::generative
