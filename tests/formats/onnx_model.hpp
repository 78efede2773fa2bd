#pragma once

#include <npusim_onnx.pb.h>

#include "io/text.hpp"
#include "support/helpers.hpp"

namespace npusim {

/// Builds small ONNX models. A node is named after its first output.
class OnnxModel {
 public:
  using Proto = onnx::TensorProto;

  explicit OnnxModel(int64_t opset = 17) {
    proto.set_ir_version(8);
    proto.add_opset_import()->set_version(opset);
  }

  /// Sizes are separated by commas, and may be symbols.
  void input(const std::string& name, const std::string& sizes, int type = Proto::FLOAT) {
    onnx::ValueInfoProto& input = *proto.mutable_graph()->add_input();
    input.set_name(name);
    auto& tensor = *input.mutable_type()->mutable_tensor_type();
    tensor.set_elem_type(type);
    for (const std::string_view size : split(sizes, ',')) {
      auto& dimension = *tensor.mutable_shape()->add_dim();
      parse_integer(size) ? dimension.set_dim_value(*parse_integer(size))
                          : dimension.set_dim_param(std::string(size));
    }
  }

  /// Its data is in a file that does not exist.
  Proto& weights(const std::string& name, const Shape& shape, int type = Proto::FLOAT) {
    Proto& tensor = *proto.mutable_graph()->add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(type);
    for (const int64_t size : shape) tensor.add_dims(size);
    tensor.set_data_location(Proto::EXTERNAL);
    return tensor;
  }

  void integers(const std::string& name, const Shape& values, bool scalar = false) {
    Proto& tensor = weights(name, scalar ? Shape{} : Shape{count_of(values)}, Proto::INT64);
    tensor.clear_data_location();
    for (const int64_t value : values) tensor.add_int64_data(value);
  }

  void floats(const std::string& name, const std::vector<float>& values) {
    Proto& tensor = weights(name, {count_of(values)});
    tensor.clear_data_location();
    tensor.set_raw_data(values.data(), values.size() * sizeof(float));
  }

  /// Names are separated by spaces; two in a row leave an input out.
  static onnx::NodeProto make_node(const std::string& outputs, const std::string& type,
                                   const std::string& inputs, const Attributes& attributes = {}) {
    onnx::NodeProto node;
    node.set_op_type(type);
    for (const std::string_view name : split(outputs, ' ')) node.add_output(std::string(name));
    for (const std::string_view name : split(inputs, ' ')) node.add_input(std::string(name));
    for (const Attribute& attribute : attributes) {
      onnx::AttributeProto& added = *node.add_attribute();
      added.set_name(attribute.name);
      if (!attribute.word.empty()) added.set_s(attribute.word);
      for (const double number : attribute.numbers) added.add_ints(saturate(number));
    }
    return node;
  }

  onnx::NodeProto& node(const std::string& outputs, const std::string& type,
                        const std::string& inputs, const Attributes& attributes = {}) {
    return *proto.mutable_graph()->add_node() = make_node(outputs, type, inputs, attributes);
  }

  /// With the float output y.
  std::string bytes() const {
    onnx::ModelProto whole = proto;
    onnx::ValueInfoProto& output = *whole.mutable_graph()->add_output();
    output.set_name("y");
    output.mutable_type()->mutable_tensor_type()->set_elem_type(Proto::FLOAT);
    return whole.SerializeAsString();
  }

  Workload read(const ReadOptions& options = {}) const {
    return parse_workload(bytes(), WorkloadFormat::onnx, "m.onnx", options);
  }
  std::string problem(const ReadOptions& options = {}) const {
    return refusal([&] { read(options); });
  }

  onnx::ModelProto proto;
};

}  // namespace npusim
