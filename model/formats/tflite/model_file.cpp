#include "formats/tflite/model_file.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/builder/raw_values.hpp"
#include "formats/tflite/tflite_reader.hpp"
#include "io/text.hpp"

namespace npusim::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;

std::optional<DataType> find_graph_type(schema::TensorType stored) {
  using Stored = schema::TensorType;
  constexpr std::pair<Stored, DataType> types[] = {
      {Stored::FLOAT32, DataType::f32},   {Stored::FLOAT16, DataType::f16},
      {Stored::BFLOAT16, DataType::bf16}, {Stored::FLOAT64, DataType::f64},
      {Stored::COMPLEX64, DataType::f32}, {Stored::COMPLEX128, DataType::f64},
      {Stored::INT2, DataType::i2},       {Stored::INT4, DataType::i4},
      {Stored::UINT4, DataType::u4},      {Stored::INT8, DataType::i8},
      {Stored::UINT8, DataType::u8},      {Stored::INT16, DataType::i16},
      {Stored::UINT16, DataType::u16},    {Stored::INT32, DataType::i32},
      {Stored::UINT32, DataType::u32},    {Stored::INT64, DataType::i64},
      {Stored::UINT64, DataType::u64},    {Stored::BOOL, DataType::boolean}};
  for (const auto& [code, type] : types) {
    if (code == stored) return type;
  }
  return std::nullopt;
}

/// Old files have the code only in the deprecated byte, which new files cap at 127.
schema::BuiltinOperator builtin_of(const schema::OperatorCode& code) {
  return std::max(code.builtin_code(),
                  static_cast<schema::BuiltinOperator>(code.deprecated_builtin_code()));
}

/// Offsets of 0 and 1 both mean that the data, if any, is inside the FlatBuffer.
bool lies_outside(const schema::Buffer& buffer) { return buffer.offset() > 1; }

}  // namespace

std::string text_of(const flatbuffers::String* text) {
  constexpr flatbuffers::uoffset_t longest = 512;
  return text == nullptr ? "" : std::string(text->c_str(), std::min(text->size(), longest));
}

DataType data_type_of(const schema::Tensor& tensor) {
  if (const auto type = find_graph_type(tensor.type())) return *type;
  const std::string name = schema::EnumNameTensorType(tensor.type());
  fail("the tensor {} has the type {}, which is not supported", quote(text_of(tensor.name())),
       name.empty() ? std::to_string(static_cast<int>(tensor.type())) : name);
}

bool is_complex(const schema::Tensor& tensor) {
  return tensor.type() == schema::TensorType::COMPLEX64 ||
         tensor.type() == schema::TensorType::COMPLEX128;
}

bool is_quantized(const schema::Tensor& tensor) {
  const auto type = find_graph_type(tensor.type());
  if (!type || is_float(*type) || bits_of(*type) > 16) return false;
  // Four bits or fewer always mean quantized data, whatever the file says of their scales.
  const schema::QuantizationParameters* quantization = tensor.quantization();
  return bits_of(*type) <= 4 || (quantization != nullptr && (length_of(quantization->scale()) > 0 ||
                                                             quantization->details() != nullptr));
}

int64_t block_size_of(const schema::Tensor& tensor) {
  const schema::QuantizationParameters* quantization = tensor.quantization();
  if (quantization == nullptr) return 0;
  if (const auto* blocks = quantization->details_as_BlockwiseQuantization())
    return blocks->block_size();
  const auto* axes = quantization->details_as_MultiAxisQuantization();
  return axes != nullptr ? axes->block_size() : 0;
}

TensorType stored_type_of(const schema::Tensor& tensor) {
  TensorType type{data_type_of(tensor), integers_of(tensor.shape())};
  if (is_complex(tensor)) type.shape.push_back(2);
  at_place("tensor " + quote(text_of(tensor.name())), [&] { check_tensor(type, true); });
  return type;
}

Axes open_axes_of(const schema::Tensor& tensor) {
  Axes axes;
  const Shape signature = integers_of(tensor.shape_signature());
  for (int64_t axis = 0; axis < std::min(count_of(signature), length_of(tensor.shape())); ++axis) {
    if (signature[axis] < 0) axes.push_back(axis);
  }
  return axes;
}

std::optional<TensorType> recorded_type_of(const schema::Tensor& tensor) {
  const int64_t rank = length_of(tensor.shape());
  const auto is_no_batch = [&](int64_t axis) { return axis > 0 || rank == 1; };
  if (!find_graph_type(tensor.type()) || (rank == 0 && !tensor.has_rank()) ||
      any_of(open_axes_of(tensor), is_no_batch) ||
      any_of(integers_of(tensor.shape()), [](int64_t size) { return size < 0; }))
    return std::nullopt;
  return stored_type_of(tensor);
}

ModelFile::ModelFile(std::string_view bytes) : bytes_(bytes) {
  if (!is_tflite(bytes)) fail("this is not a TFLite model: bytes 4 to 7 are not 'TFL3'");
  flatbuffers::Verifier::Options options;
  options.max_tables = limits::kTfliteTables;
  // A larger file keeps its weights after the FlatBuffer.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                                 options);
  if (!schema::VerifyModelBuffer(verifier)) {
    fail(
        "the model is truncated or damaged, or past the limit of {} tables: its FlatBuffer does "
        "not verify",
        with_commas(limits::kTfliteTables));
  }
  model_ = schema::GetModel(bytes.data());
  if (model_->version() != kSchemaVersion)
    fail("the schema's version is {}, and only {} is read", model_->version(), kSchemaVersion);
  if (length_of(model_->subgraphs()) == 0) fail("the model has no subgraph");
  check_buffers();
  int64_t operands = 0;
  for (int64_t index = 0; index < length_of(model_->subgraphs()); ++index)
    at_place(fmt::format("subgraph {}", index), [&] { check_indices(subgraph(index), operands); });
}

void ModelFile::check_buffers() const {
  for (int64_t index = 0; index < length_of(model_->buffers()); ++index) {
    const schema::Buffer& buffer = *model_->buffers()->Get(index);
    if (lies_outside(buffer) &&
        (buffer.offset() > bytes_.size() || buffer.size() > bytes_.size() - buffer.offset()))
      fail("buffer {} ends past the end of the file; is the file truncated?", index);
  }
}

void ModelFile::check_indices(const schema::SubGraph& subgraph, int64_t& operands) const {
  const int64_t tensors = length_of(subgraph.tensors());
  for (int64_t index = 0; index < tensors; ++index) {
    const schema::Tensor& tensor = *subgraph.tensors()->Get(index);
    if (tensor.buffer() > 0 && tensor.buffer() >= length_of(model_->buffers()))
      fail("tensor {} names buffer {}, of {}", index, tensor.buffer(),
           length_of(model_->buffers()));
    const int64_t rank = std::max(length_of(tensor.shape()), length_of(tensor.shape_signature()));
    if (rank > limits::kRank)
      fail("tensor {} has {} dimensions; the limit is {}", index, rank, limits::kRank);
  }
  const auto check_list = [&](const flatbuffers::Vector<int32_t>* list, std::string_view role,
                              int64_t least) {
    if (length_of(list) > limits::kOperands)
      fail("its {}s are past the limit of {}", role, with_commas(limits::kOperands));
    operands += length_of(list);
    if (operands > limits::kAllOperands)
      fail("the model is past the limit of {} operands", with_commas(limits::kAllOperands));
    for (const int64_t index : integers_of(list)) {
      if (index < least || index >= tensors)
        fail("an {} is tensor {}, of {}", role, index, tensors);
    }
  };
  check_list(subgraph.inputs(), "input", 0);
  check_list(subgraph.outputs(), "output", 0);
  if (length_of(subgraph.operators()) > limits::kOperators)
    fail("the graph is past the limit of {} operators", with_commas(limits::kOperators));
  for (int64_t index = 0; index < length_of(subgraph.operators()); ++index) {
    const schema::Operator& op = *subgraph.operators()->Get(index);
    at_place(fmt::format("operator {}", index), [&] {
      if (op.opcode_index() >= length_of(model_->operator_codes()))
        fail("it names operator code {}, of {}", op.opcode_index(),
             length_of(model_->operator_codes()));
      check_list(op.inputs(), "input", kNoTensor);
      check_list(op.outputs(), "output", 0);
    });
  }
}

const schema::SubGraph& ModelFile::subgraph(int64_t index) const {
  if (index < 0 || index >= length_of(model_->subgraphs()))
    fail("it names subgraph {}, of {}", index, length_of(model_->subgraphs()));
  return *model_->subgraphs()->Get(index);
}

bool ModelFile::is_custom(const schema::Operator& op) const {
  return builtin_of(*model_->operator_codes()->Get(op.opcode_index())) ==
         schema::BuiltinOperator::CUSTOM;
}

std::string ModelFile::type_of(const schema::Operator& op) const {
  const schema::OperatorCode& code = *model_->operator_codes()->Get(op.opcode_index());
  if (is_custom(op) && length_of(code.custom_code()) > 0) return text_of(code.custom_code());
  const std::string name = schema::EnumNameBuiltinOperator(builtin_of(code));
  return name.empty() ? fmt::format("BUILTIN_{}", static_cast<int>(builtin_of(code))) : name;
}

std::string_view ModelFile::bytes_of(const schema::Tensor& tensor) const {
  if (tensor.buffer() == 0) return {};
  const schema::Buffer& buffer = *model_->buffers()->Get(tensor.buffer());
  std::string_view bytes;
  if (lies_outside(buffer)) {
    bytes = bytes_.substr(buffer.offset(), buffer.size());
  } else if (buffer.data() != nullptr) {
    bytes = {reinterpret_cast<const char*>(buffer.data()->data()), buffer.data()->size()};
  }
  const TensorType type = stored_type_of(tensor);
  const int64_t bits = type.data == DataType::boolean ? 8 : bits_of(type.data);
  const int64_t needed = ceil_div(type.elements() * bits, 8);
  if (!bytes.empty() && tensor.sparsity() == nullptr && count_of(bytes) < needed) {
    fail("the constant {} is {} and needs {}, but its buffer has {}", quote(text_of(tensor.name())),
         to_text(type.shape), counted(needed, "byte"), bytes.size());
  }
  return bytes;
}

Values ModelFile::values_of(const schema::Tensor& tensor) const {
  const std::string_view bytes = bytes_of(tensor);
  if (bytes.empty() || tensor.sparsity() != nullptr || is_quantized(tensor)) return {};
  const TensorType type = stored_type_of(tensor);
  Values values = from_raw(bytes.substr(0, type.elements() * bits_of(type.data) / 8), type.data);
  // Any byte but 0 is true.
  if (type.data == DataType::boolean)
    return mapped(values, [](double byte) { return std::min(byte, 1.0); });
  return values;
}

}  // namespace npusim::tflite
