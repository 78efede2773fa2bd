// How a file's quantization becomes the precision and the bit widths of nodes.
#include <algorithm>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/builder/builder.hpp"
#include "graph/counts.hpp"
#include "graph/storage.hpp"

namespace npusim {
namespace {

/// Whether a node's results are values of its operands, and so as wide.
bool keeps_width(const Node& node) {
  return node.is(Family::reshape) || node.is(Family::movement) ||
         node.is_any({"MaxPool", "GlobalMaxPool", "Gather", "Resize"});
}

/// The narrowest integer precision that holds a layer's operands, or int16 if none does.
Precision precision_for(const BitWidths& bits) {
  if (std::max(bits.input, bits.weight) > 8) return Precision::int16;
  return bits.weight <= 4 ? Precision::w4a8 : Precision::int8;
}

}  // namespace

std::optional<Precision> Builder::quantized_precision(const Node& node) const {
  if (node.bits.weight > 0) return precision_for(node.bits);
  std::optional<Precision> widest;
  for (const TensorId input : node.inputs) {
    const auto found = quantized_.find(input);
    if (found != quantized_.end() && widest != Precision::int16) widest = found->second;
  }
  if (widest != Precision::int8 || node.inputs.size() < 2) return widest;
  const DataType second = type(node.inputs[1]).data;
  if (multiplies(node) && !is_float(second) && bits_of(second) == 16) return Precision::int16;
  return bits_of(second) <= 4 ? Precision::w4a8 : widest;
}

void Builder::mark_quantized(TensorId id, DataType stored) {
  if (graph().tensor(id).is_constant()) return;
  const Precision precision = bits_of(stored) == 16 ? Precision::int16 : Precision::int8;
  quantized_[id] = precision;
  const Node* producer = graph().producer(id);
  if (producer != nullptr && !producer->precision) {
    graph().set_precision(graph().id_of(*producer), precision);
  }
}

void Builder::mark_grouped(TensorId weights, int64_t group_size) {
  if (group_size < 0) fail("its block size cannot be {}", group_size);
  stored_forms_[weights] = {type(weights).data, group_size};
}

void Builder::mark_scaled(TensorId weights, int64_t scales) {
  const auto known = stored_forms_.find(weights);
  const DataType data = known == stored_forms_.end() ? type(weights).data : known->second.data;
  stored_forms_[weights] = {data, type(weights).elements() / std::max<int64_t>(scales, 1), true};
}

/// Some exporters spell a dequantizer as a Cast, a Sub of the zero points and a Mul by the scales.
void Builder::carry_quantization(const Node& node, TensorId result) {
  set_width(result, widths_of(node).output);
  const TensorType source = type(node.inputs[0]);
  const bool is_arithmetic = node.is_any({"Mul", "Sub"}) && source.shape == type(result).shape;
  if (!only_moves(node) && !node.is("Cast") && !is_arithmetic) return;
  if (const auto known = stored_forms_.find(node.inputs[0]); known != stored_forms_.end()) {
    const StoredForm form = known->second;
    stored_forms_[result] = {form.data, form.group_size, form.may_be_a_channel};
    if (node.is("Mul") && form.group_size == 0)
      mark_scaled(result, type(node.inputs[1]).elements());
  } else if (node.is("Cast") && bits_of(source.data) <= 8 && source.data != DataType::boolean) {
    stored_forms_[result] = {source.data};
  }
}

void Builder::set_quantization(Node& node) {
  node.bits = widths_of(node);
  const std::optional<TensorId> weights = weights_of(graph(), node);
  const auto stored = weights ? stored_forms_.find(*weights) : stored_forms_.end();
  if (stored != stored_forms_.end() && multiplies(node) && is_float(type(stored->first).data)) {
    std::optional<TensorId>& integers = stored->second.as_integers;
    if (!integers) integers = constant({stored->second.data, type(stored->first).shape});
    // The first operand gives the result its type.
    std::replace(node.inputs.begin() + 1, node.inputs.end(), stored->first, integers.value_or(0));
  }
  node.precision = quantized_precision(node);
  // A quantizer's width says nothing of packing, so its weights take the next width that is packed.
  for (const int64_t packed : {8, 4, 2}) {
    if (weights && node.precision && node.bits.weight > 0 && node.bits.weight <= packed &&
        packed < weight_bits(*node.precision))
      node.stored_bits = packed;
  }
  if (stored == stored_forms_.end()) return;
  int64_t group_size = stored->second.group_size;
  if (group_size > limits::kGroupSize ||
      (stored->second.may_be_a_channel &&
       group_size >= weights_per_output(graph(), node, stored->first)))
    group_size = 0;
  // Integer activations have a scale for each channel anyway.
  if (group_size > 0 || !node.precision) node.group_size = group_size;
}

int64_t Builder::width_of(TensorId id) const {
  const auto found = widths_.find(id);
  return found == widths_.end() ? 0 : found->second;
}

BitWidths Builder::widths_of(const Node& node) const {
  const auto is_constant = [&](TensorId id) { return draft_.graph().tensor(id).is_constant(); };
  if (multiplies(node)) {
    const size_t weights = is_constant(node.inputs[0]) && !is_constant(node.inputs[1]) ? 0 : 1;
    return {width_of(node.inputs[1 - weights]), width_of(node.inputs[weights]), 0};
  }
  BitWidths bits;
  for (const TensorId input : node.inputs) {
    if (!is_constant(input)) bits.input = std::max(bits.input, width_of(input));
  }
  const auto has_width = [&](TensorId id) { return width_of(id) > 0; };
  if (keeps_width(node))
    bits.output = !node.is("Concat")               ? width_of(node.inputs[0])
                  : all_of(node.inputs, has_width) ? bits.input
                                                   : 0;
  return bits;
}

void Builder::set_width(TensorId id, int64_t bits) {
  if (bits == 0) return;
  widths_[id] = bits;
  mark_quantized(id, bits > 8 ? DataType::i16 : DataType::i8);
}

TensorId Builder::quantize(const std::string& name, TensorId data, int64_t bits) {
  if (const auto first = channels_first_.find(data); first != channels_first_.end())
    return channels_last(quantize(name, first->second, bits));
  if (graph().tensor(data).is_constant()) {
    const TensorId weights = constant(type(data), {}, name);
    set_width(weights, bits);
    return weights;
  }
  // The result is a tensor of its own, since other nodes may read `data` as it is.
  const TensorId result = emit(name, "Identity", {data});
  const Precision precision = bits > 8 ? Precision::int16 : Precision::int8;
  graph().set_bits(graph().tensor(result).producer, {width_of(data), 0, bits});
  graph().set_precision(graph().tensor(result).producer, precision);
  set_width(result, bits);
  if (const Node* producer = graph().producer(data); producer != nullptr && width_of(data) == 0) {
    BitWidths widths = producer->bits;
    widths.output = std::max(widths.output, bits);
    graph().set_bits(graph().id_of(*producer), widths);
    if (!producer->precision) graph().set_precision(graph().id_of(*producer), precision);
  }
  return result;
}

}  // namespace npusim
