#pragma once

#include <string>
#include <vector>

#include "core/containers.hpp"
#include "core/diagnostic.hpp"
#include "graph/counts.hpp"
#include "graph/graph.hpp"

namespace npusim {

/// An operator of the file that has no static shape, or that follows one.
struct UnreadOperator {
  std::string name;
  std::string type;
  bool follows_another = false;
};

/// A graph, and how often one invocation runs it.
struct Workload {
  std::string name;
  Graph graph;
  /// Runs of the graph in a batch. They share weights, and a compiler may interleave them.
  int64_t copies = 1;
  /// The graph is a list of separate kernels, each timed alone, and not one network.
  bool independent = false;
  /// Identifies the graph and the batch, whatever file they came from.
  std::string hash;
  /// What reading assumed or ignored.
  std::vector<Diagnostic> notices;
  /// Left out of the graph, where reading was for a machine with a host.
  std::vector<UnreadOperator> unread = {};

  int64_t batch() const { return checked_mul(copies, frames_of(graph)); }
  int64_t macs() const { return checked_mul(copies, macs_of(graph)); }

  /// A tensor's shape for the whole batch.
  Shape batched_shape(TensorId tensor) const {
    Shape shape = graph.shape(tensor);
    if (copies == 1) return shape;
    const auto [frames, axis] = batching_of(graph);
    if (axis < count_of(shape) && shape[axis] == frames) {
      shape[axis] *= copies;
    } else {
      shape.insert(shape.begin(), copies);
    }
    return shape;
  }
};

/// What a machine compiles and times as one.
struct Job {
  Workload workload;
  std::vector<NodeId> source_nodes;  ///< For each of its nodes, the one in the whole workload.

  std::vector<NodeId> in_source(const std::vector<NodeId>& nodes) const {
    return mapped(nodes, [&](NodeId id) { return source_nodes[id]; });
  }
};

/// A network is one job. Each connected part of a list of independent kernels is one.
std::vector<Job> jobs_of(const Workload& workload);

}  // namespace npusim
