#include "formats/tflite/outline.hpp"

#include <unordered_map>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/tflite/arranger.hpp"
#include "io/text.hpp"

namespace npusim::tflite {
namespace {

/// The input that an operator needs with its channels first.
std::optional<size_t> image_input_of(const std::string& type) {
  static const std::set<std::string> on_maps{"AVERAGE_POOL_2D",
                                             "CONV_2D",
                                             "CONV_3D",
                                             "Convolution2DTransposeBias",
                                             "DEPTHWISE_CONV_2D",
                                             "DEPTH_TO_SPACE",
                                             "L2_POOL_2D",
                                             "LOCAL_RESPONSE_NORMALIZATION",
                                             "MAX_POOL_2D",
                                             "MaxPoolingWithArgmax2D",
                                             "MaxUnpooling2D",
                                             "RESIZE_BILINEAR",
                                             "RESIZE_NEAREST_NEIGHBOR",
                                             "SPACE_TO_DEPTH"};
  if (type == "TRANSPOSE_CONV" || type == "CONV_3D_TRANSPOSE") return 2;
  return on_maps.count(type) > 0 ? std::optional<size_t>(0) : std::nullopt;
}

/// Whether an operator turns an input with its channels first into a result with its channels
/// first, without moving data.
bool passes_channels_on(const std::string& type, const Shape& from, const Shape& to) {
  if (from.size() < 3 || to.size() < 3) return false;
  if (type == "RESHAPE" || type == "EXPAND_DIMS" || type == "SQUEEZE")
    return from.back() == to.back() && without_ones(from) == without_ones(to);
  return from.size() == to.size() && type != "TRANSPOSE" && type != "FULLY_CONNECTED" &&
         type != "BATCH_MATMUL" && type != kCustomAttention && !has_part(type, "SEQUENCE");
}

}  // namespace

Outline::Outline(const ModelFile& file, int64_t index) : subgraph(file.subgraph(index)) {
  at_place(fmt::format("subgraph {}", index), [&] { check_order(); });
  name_operators(file);
  find_images(file);
}

std::string Outline::tensor_name(int64_t index) const {
  const std::string name = text_of(tensor(index).name());
  return name.empty() ? fmt::format("tensor_{}", index) : name;
}

void Outline::check_order() const {
  std::set<int64_t> read;
  std::set<int64_t> written;
  for (const int64_t input : integers_of(subgraph.inputs())) written.insert(input);
  for (int64_t index = 0; index < operator_count(); ++index) {
    for (const int64_t input : integers_of(op(index).inputs())) read.insert(input);
    for (const int64_t output : integers_of(op(index).outputs())) {
      if (!written.insert(output).second)
        fail("operator {} writes {}, which already has a source", index,
             quote(tensor_name(output)));
      if (read.count(output) > 0)
        fail("{} is read before operator {} writes it", quote(tensor_name(output)), index);
    }
  }
  for (const int64_t output : integers_of(subgraph.outputs())) {
    if (written.count(output) == 0 && operator_count() > 0 && tensor(output).buffer() == 0)
      fail("nothing writes the output {}", quote(tensor_name(output)));
  }
}

void Outline::name_operators(const ModelFile& file) {
  std::unordered_map<std::string, int64_t> uses;
  for (int64_t index = 0; index < operator_count(); ++index) {
    // TensorFlow's converter joins the names of fused operators with semicolons.
    std::string name =
        length_of(op(index).outputs()) > 0 ? tensor_name(op(index).outputs()->Get(0)) : "";
    name = name.substr(0, name.find(';'));
    if (name.empty()) name = file.type_of(op(index));
    const int64_t use = ++uses[name];
    operator_names_.push_back(use == 1 ? name : fmt::format("{}_{}", name, use));
  }
}

void Outline::find_images(const ModelFile& file) {
  const auto shape = [&](int64_t index) { return integers_of(tensor(index).shape()); };
  for (int64_t index = operator_count() - 1; index >= 0; --index) {
    const std::string type = file.type_of(op(index));
    const std::vector<int64_t> inputs = integers_of(op(index).inputs());
    if (const auto image = image_input_of(type)) {
      if (*image < inputs.size()) images_.insert(inputs[*image]);
      continue;
    }
    for (const int64_t input : inputs) {
      if (file.is_custom(op(index)) && type != kCustomAttention && input != kNoTensor &&
          count_of(shape(input)) == kMapRank)
        images_.insert(input);
    }
    const std::vector<int64_t> outputs = integers_of(op(index).outputs());
    const auto image = std::find_if(outputs.begin(), outputs.end(),
                                    [&](int64_t output) { return is_image(output); });
    if (image == outputs.end()) continue;
    for (const int64_t input : inputs) {
      if (input != kNoTensor && passes_channels_on(type, shape(input), shape(*image)))
        images_.insert(input);
    }
  }
}

std::vector<int64_t> Outline::tensors_at(const std::string& name) const {
  const auto operator_named = [&](const std::string& wanted) {
    return std::find(operator_names_.begin(), operator_names_.end(), wanted) -
           operator_names_.begin();
  };
  int64_t found = operator_named(name);
  for (int64_t index = 0; found == operator_count() && index < length_of(subgraph.tensors());
       ++index) {
    if (tensor_name(index) == name) return {index};
  }
  // The nodes that an operator is spelled out in have its name and a suffix.
  if (found == operator_count()) found = operator_named(name.substr(0, name.rfind('/')));
  if (found == operator_count())
    fail("--start-nodes: no operator is named {}{}", quote(name),
         did_you_mean(name, operator_names_));
  std::vector<int64_t> inputs = integers_of(op(found).inputs());
  inputs.erase(std::remove(inputs.begin(), inputs.end(), kNoTensor), inputs.end());
  return inputs;
}

}  // namespace npusim::tflite
