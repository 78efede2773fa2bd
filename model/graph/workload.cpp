#include "graph/workload.hpp"

#include "core/containers.hpp"

namespace npusim {

std::vector<Job> jobs_of(const Workload& workload) {
  const Graph& graph = workload.graph;
  std::vector<NodeId> leader = sequence<NodeId>(0, count_of(graph.nodes()));
  if (!workload.independent) return {{workload, leader}};

  const auto leader_of = [&](NodeId node) {
    while (leader[node] != node) node = leader[node] = leader[leader[node]];
    return node;
  };
  for (const Node& node : graph.nodes()) {
    for (const TensorId input : node.inputs) {
      if (graph.producer(input) == nullptr) continue;
      const NodeId ours = leader_of(graph.id_of(node));
      const NodeId theirs = leader_of(graph.tensor(input).producer);
      leader[std::max(ours, theirs)] = std::min(ours, theirs);
    }
  }
  std::vector<std::vector<NodeId>> members(leader.size());
  std::vector<std::vector<GraphOutput>> outputs(leader.size());
  for (NodeId node = 0; node < count_of(leader); ++node) members[leader_of(node)].push_back(node);
  for (const GraphOutput& output : graph.outputs()) {
    outputs[leader_of(std::max<NodeId>(graph.tensor(output.tensor).producer, 0))].push_back(output);
  }
  std::vector<Job> jobs;
  for (size_t first = 0; first < members.size(); ++first) {
    if (members[first].empty()) continue;
    jobs.push_back(
        {{workload.name, graph.part(members[first], outputs[first]), workload.copies, true, "", {}},
         members[first]});
  }
  return jobs;
}

}  // namespace npusim
