#include "workloads/generative/writer.hpp"

#include "io/text.hpp"

namespace npusim::generative {

Writer::Writer(const Generation& asked) : asked_(asked) {}

void Writer::begin_step(Step& step, std::string prefix) {
  step_ = &step;
  step.blocks.clear();
  prefix_ = std::move(prefix);
  around_the_step_ = {{++repetitions_, step.times, true}};
  inputs_of_the_step_.clear();
}

void Writer::begin_block(std::string scope, const WeightFormats* formats, int64_t times) {
  block_ = {block_.number + 1, checked_mul(step_->times, times), around_the_step_};
  block_.nest.push_back({++repetitions_, times});
  step_->blocks.push_back({block_.number, times});
  scope_ = std::move(scope);
  formats_ = formats;
}

void Writer::begin_shared_block(const std::vector<Step*>& steps, const WeightFormats* formats) {
  block_ = {block_.number + 1, 0};
  for (Step* step : steps) {
    step->blocks.push_back({block_.number, 1});
    block_.times += step->times;
  }
  block_.nest = {{++repetitions_, block_.times, true}};
  prefix_ = scope_ = "";
  formats_ = formats;
}

std::vector<TensorId> Writer::all_of_them(const std::string& name, std::string_view type,
                                          std::vector<TensorId> inputs, Attributes attributes) {
  Node node{prefix_ + scope_ + name, &operator_named(type),
            std::move(inputs),       {},
            std::move(attributes),   {}};
  node.block = block_;
  if (asked_.model.checkpoint) follow_checkpoint(node, name, asked_.model.checkpoint->usual);
  follow_rules(node, scope_ + name);
  return graph.node(graph.add_node(std::move(node))).outputs;
}

void Writer::follow_checkpoint(Node& node, const std::string& name,
                               const WeightFormat& usual) const {
  node.precision = Precision::fp16;
  if (formats_ == nullptr) return;
  const auto found = formats_->find(name);
  if (found == formats_->end()) {
    // A checkpoint's activations are integers only on their way into its quantized products.
    if (is_float(usual.precision) && !weights_of(graph, node)) node.precision = usual.precision;
    return;
  }
  const WeightFormat& format = found->second;
  node.precision = format.precision;
  if (format.bits < weight_bits(format.precision)) node.stored_bits = format.bits;
  // The usual groups are for a --precision that quantizes this matrix too.
  node.group_size = format.bits < 16 ? format.group_size : usual.group_size;
  node.coding.scale_bits = format.scale_bits;
}

void Writer::follow_rules(Node& node, const std::string& name) const {
  for (const PrecisionRule& rule : asked_.precisions) {
    if (!matches_glob(rule.pattern, name)) continue;
    node.precision = rule.precision;
    node.stored_bits = 0;
    node.coding.scale_bits = kUsualScaleBits;
  }
  if (!weights_of(graph, node)) return;
  if (asked_.group_size) node.group_size = asked_.group_size;
  // One scale for a whole channel is too coarse for 4 bits, whatever the activations are.
  if (!node.group_size && node.precision == Precision::w4a8) node.group_size = kUsualGroupSize;
  for (const CodingRule& rule : asked_.codings) {
    if (matches_glob(rule.pattern, name)) apply_rule(rule, graph, node, node.coding);
  }
}

TensorId Writer::linear(const std::string& name, TensorId input, int64_t outputs, bool has_bias) {
  Writer& add = *this;
  const TensorId result = add(name, "MatMul", {input, weights({width(input), outputs})});
  return has_bias ? add(name + ".bias", "Add", {result, weights({outputs})}) : result;
}

TensorId Writer::norm(const std::string& name, TensorId input, Norms norms) {
  std::vector inputs{input};
  if (norms.have_weights) inputs.push_back(weights({width(input)}));
  if (norms.have_weights && norms.centres) inputs.push_back(weights({width(input)}));
  return (*this)(name, norms.centres ? "LayerNormalization" : "RMSNormalization", inputs,
                 {{"axis", -1}});
}

TensorId Writer::reshape(const std::string& name, TensorId data, const Shape& shape) {
  return shape == graph.shape(data) ? data : (*this)(name, "Reshape", {data}, {{"shape", shape}});
}

TensorId Writer::transpose(const std::string& name, TensorId data, const Axes& order) {
  return (*this)(name, "Transpose", {data}, {{"perm", order}});
}

std::vector<TensorId> Writer::split(const std::string& name, TensorId data, const Shape& sizes,
                                    int64_t axis) {
  if (sizes.size() == 1) return {data};
  return all_of_them(name, "Split", {data}, {{"axis", axis}, {"split", sizes}});
}

TensorId Writer::slice(const std::string& name, TensorId data, int64_t axis, int64_t first,
                       int64_t end) {
  if (end - first == graph.shape(data)[axis]) return data;
  return (*this)(name, "Slice", {data}, {{"axes", axis}, {"starts", first}, {"ends", end}});
}

TensorId Writer::join(const std::string& name, std::vector<TensorId> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : (*this)(name, "Concat", std::move(parts), {{"axis", axis}});
}

TensorId Writer::input(const std::string& name, TensorType type) {
  return graph.add_input(prefix_ + scope_ + name, std::move(type));
}

TensorId Writer::input_of_the_step(const std::string& name, const TensorType& type) {
  const auto [entry, is_new] = inputs_of_the_step_.try_emplace({name, type.shape});
  if (is_new) entry->second = graph.add_input(prefix_ + name, type);
  return entry->second;
}

TensorId Writer::state(const std::string& name, TensorType type) {
  const TensorId tensor = input(name, std::move(type));
  graph.mark_state(tensor);
  return tensor;
}

TensorId Writer::keep(TensorId tensor) {
  graph.add_output(graph.producer(tensor)->name, tensor);
  graph.mark_state(tensor);
  return tensor;
}

std::optional<DataType> Writer::cache_type() const {
  if (asked_.cache || !asked_.model.checkpoint) return asked_.cache;
  return asked_.model.checkpoint->cache;
}

}  // namespace npusim::generative
