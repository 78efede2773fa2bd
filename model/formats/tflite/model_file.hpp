#pragma once

#include <schema_generated.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/evaluate/evaluate.hpp"

namespace npusim::tflite {

/// An operator's index for an optional input that it leaves out.
constexpr int64_t kNoTensor = -1;

/// The custom operator that LiteRT's exporter of language models writes for attention.
constexpr const char* kCustomAttention = "odml.scaled_dot_product_attention";

/// The elements of a list that the file may leave out.
template <typename Number>
std::vector<int64_t> integers_of(const flatbuffers::Vector<Number>* list) {
  return list == nullptr ? std::vector<int64_t>{}
                         : std::vector<int64_t>(list->begin(), list->end());
}

template <typename Element>
int64_t length_of(const flatbuffers::Vector<Element>* list) {
  return list == nullptr ? 0 : list->size();
}

/// The string, cut to a sensible length for a name. "" for an absent one.
std::string text_of(const flatbuffers::String* text);

/// Refuses a type that the graph does not have. A complex number's is that of its two parts.
DataType data_type_of(const schema::Tensor& tensor);
bool is_complex(const schema::Tensor& tensor);
/// Whether its narrow integers stand for real numbers.
bool is_quantized(const schema::Tensor& tensor);
/// How many of a quantized tensor's integers share a scale, or 0 for a whole channel or more.
int64_t block_size_of(const schema::Tensor& tensor);
/// A complex tensor gets a last axis of 2.
TensorType stored_type_of(const schema::Tensor& tensor);
/// The axes whose sizes the file leaves to the user or to the data.
Axes open_axes_of(const schema::Tensor& tensor);
/// The stored type, where the file knows all sizes after the batch.
std::optional<TensorType> recorded_type_of(const schema::Tensor& tensor);

/// A verified file, in which each index of a tensor, a buffer or an operator code is in range.
class ModelFile {
 public:
  /// `bytes` must outlive it.
  explicit ModelFile(std::string_view bytes);

  const schema::Model& model() const { return *model_; }
  /// Refuses an index that is out of range.
  const schema::SubGraph& subgraph(int64_t index) const;

  bool is_custom(const schema::Operator& op) const;
  /// A builtin operator's name, such as CONV_2D, or a custom one's own.
  std::string type_of(const schema::Operator& op) const;

  /// Empty for a tensor whose elements are not in the file. Refuses too few for its shape.
  std::string_view bytes_of(const schema::Tensor& tensor) const;
  /// The values of a small constant. None if they are absent, sparse or quantized.
  Values values_of(const schema::Tensor& tensor) const;

 private:
  void check_buffers() const;
  void check_indices(const schema::SubGraph& subgraph, int64_t& operands) const;

  std::string_view bytes_;
  const schema::Model* model_ = nullptr;
};

}  // namespace npusim::tflite
