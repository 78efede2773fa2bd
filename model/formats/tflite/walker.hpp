#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/tflite/call.hpp"
#include "formats/tflite/outline.hpp"

namespace npusim::tflite {

/// One pass through a subgraph: the main one, a branch, or a turn of a loop.
struct Frame {
  const Outline& outline;
  std::string prefix;  ///< Of its nodes' names.
  int64_t depth = 0;
  std::unordered_map<int64_t, Held> tensors = {};
};

/// Walks a model's subgraphs, and hands each operator to its converter.
class Walker {
 public:
  Walker(const ModelFile& file, ReadOptions options) : file_(file), options_(std::move(options)) {}
  /// Call it once.
  Draft read();
  /// After `read`: the variables that an invocation only reads.
  std::set<std::string> unassigned_variables() const;

  /// The operators that need more of the model than their operands.
  using Reader = HeldList (Walker::*)(Call&, const Frame&);
  static const std::map<std::string, Reader>& own_readers();

 private:
  /// A resource variable, which keeps its value from one invocation to the next.
  struct Variable {
    Held value;
    Axes stored_order;
    bool is_assigned = false;
  };

  // walker.cpp
  Arranger arranger(const std::string& name) { return {builder_, rearranged_, name}; }
  const Outline& outline_of(int64_t subgraph);
  HeldList read_operators(Frame& frame);
  void read_operator(Frame& frame, int64_t index);
  Held find(const Frame& frame, int64_t index);
  HeldList convert(Call& call, const Frame& frame, const std::string& type);
  HeldList convert_known(Call& call, const Converter& converter, const std::string& type);
  HeldList convert_described(Call& call, const std::string& type, const KernelPointer& kernel);
  void set_precisions(const Call& call, NodeId first);
  void compare_with_record(const Call& call, const HeldList& results);
  HeldList unresolved(const Call& call, const Draft::Problem& problem);
  bool is_unresolved(const HeldList& tensors) const;

  // boundary.cpp
  int64_t choose_subgraph(std::vector<std::string>& start_nodes);
  std::vector<std::pair<std::string, int64_t>> signature_names(bool of_inputs) const;
  std::vector<std::string> use_tensors_names(const Outline& outline);
  void name_outputs_by_signature(const Outline& outline, const HeldList& results);
  void add_inputs(Frame& frame);
  Shape input_shape(const Outline& outline, int64_t index);
  Held add_input(const std::string& name, const TensorType& type, bool is_image);
  Held add_state(const std::string& name, const TensorType& type, bool is_image);
  Held start_at(const Outline& outline, int64_t index, const Held& computed);
  void add_output(const std::string& name, const Held& value, const schema::Tensor& stored);

  // control_flow.cpp
  HeldList read_subgraph(int64_t index, const Frame& outer, const std::string& prefix,
                         const HeldList& inputs);
  HeldList read_composite(Call& call, const Frame& frame);
  HeldList read_if(Call& call, const Frame& frame);
  HeldList read_while(Call& call, const Frame& frame);
  HeldList skip_initializer(Call& call, const Frame& frame);
  HeldList make_handle(Call& call, const Frame& frame);
  HeldList read_variable(Call& call, const Frame& frame);
  HeldList assign_variable(Call& call, const Frame& frame);
  const std::string& variable_name(const Call& call) const;

  const ModelFile& file_;
  ReadOptions options_;  ///< With the tensors' names in the place of a signature's.
  int64_t main_subgraph_ = 0;
  Draft draft_;
  Builder builder_{draft_, options_};
  Rearranged rearranged_;
  std::map<int64_t, Outline> outlines_;
  /// Constants and layers' states, which all passes through their subgraph share.
  std::map<const schema::Tensor*, Held> stored_;
  /// Results of a loop's operators whose inputs are all constant, so that turns share weights.
  std::map<std::pair<const schema::Operator*, Tensors>, HeldList> folded_;
  std::map<TensorId, std::string> handles_;
  std::map<std::string, Variable> variables_;
  std::set<int64_t> starts_;  ///< Tensors of the main subgraph that --start-nodes makes inputs of.
  /// --input has replaced a size, which outdates the shapes that the file records.
  bool is_resized_ = false;
  bool has_departed_from_record_ = false;
  int64_t visited_ = 0;
  int64_t visited_operands_ = 0;
};

}  // namespace npusim::tflite
