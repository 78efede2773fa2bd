#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "formats/read_options.hpp"
#include "workloads/workload.hpp"

namespace npusim {

/// A workload as a reader leaves it. Operators that could not be read stand in the graph as
/// unresolved nodes, so that they matter only if an output needs them.
class Draft {
 public:
  Workload workload;

  Graph& graph() { return workload.graph; }
  const Graph& graph() const { return workload.graph; }

  /// Why an operator could not be read.
  struct Problem {
    std::string text;  ///< Empty for a node that only depends on another unresolved one.
    std::string type = "";
    /// The name under which a kernel file could describe it, if that would help.
    std::string kernel_name = "";
    bool outputs_are_recorded = false;
  };

  std::vector<TensorId> add_unresolved(const std::string& name, const std::vector<TensorId>& inputs,
                                       int64_t output_count, const Problem& problem);
  bool is_unresolved(TensorId tensor) const;

  /// "; ... --value ..." where a tensor comes only from inputs that a user could state, or "".
  std::string value_advice(TensorId tensor) const;

  /// Lets --end-nodes use a name of the file that the graph does not keep.
  void add_alias(const std::string& name, const std::vector<TensorId>& tensors);
  void add_notice(const Diagnostic& notice);
  /// Says that the reader has already cut the graph at --start-nodes, so `finish` need not.
  void mark_started() { is_started_ = true; }

  /// Keeps what the outputs need, or what the end nodes need. Refuses with one message
  /// that lists all the problems that remain.
  Workload finish(const ReadOptions& options) &&;

 private:
  void start_at(const std::vector<std::string>& start_nodes);
  void end_at(const std::vector<std::string>& end_nodes,
              const std::vector<std::string>& start_nodes);
  void cut_at_heads();
  void apply_kernels(const KernelLibrary& kernels);

  void leave_to_the_host();
  /// The tensors that --start-nodes makes inputs. Empty if the reader has already made the cut.
  std::vector<TensorId> inputs_of(const std::vector<std::string>& start_nodes) const;
  std::vector<GraphOutput> outputs_of(const std::vector<std::string>& end_nodes) const;

  std::unordered_map<std::string, std::vector<TensorId>> aliases_;
  bool is_started_ = false;
};

/// Refuses --input, --value and --weights names that are not among `inputs`, and --dim names not
/// among `dimensions`.
void check_overrides(const ReadOptions& options, const std::vector<std::string>& inputs,
                     const std::vector<std::string>& dimensions);

}  // namespace npusim
