#pragma once

#include <set>
#include <string>
#include <vector>

#include "formats/tflite/model_file.hpp"

namespace npusim::tflite {

/// What one look over a subgraph tells, before its operators are read. Tensors and operators are
/// given by their indices in it.
class Outline {
 public:
  /// Refuses a tensor that is written twice, or read before it is written.
  Outline(const ModelFile& file, int64_t index);

  const schema::SubGraph& subgraph;

  const schema::Tensor& tensor(int64_t index) const { return *subgraph.tensors()->Get(index); }
  const schema::Operator& op(int64_t index) const { return *subgraph.operators()->Get(index); }
  int64_t operator_count() const { return length_of(subgraph.operators()); }

  std::string tensor_name(int64_t index) const;
  /// Operators have no names in the file, so each is named after its first output.
  const std::string& operator_name(int64_t index) const { return operator_names_[index]; }
  /// Whether a tensor's last axis becomes the channels of a convolution, a pool or the like.
  bool is_image(int64_t index) const { return images_.count(index) > 0; }
  /// The inputs of the operator that --start-nodes names, or else the tensor that it names.
  std::vector<int64_t> tensors_at(const std::string& name) const;

 private:
  void check_order() const;
  void name_operators(const ModelFile& file);
  void find_images(const ModelFile& file);

  std::vector<std::string> operator_names_;
  std::set<int64_t> images_;
};

}  // namespace npusim::tflite
