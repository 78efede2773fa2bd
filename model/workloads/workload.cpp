#include "workloads/workload.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <set>

#include "core/containers.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim {
namespace {

/// Each repetition takes the last one's result in place of an input of the same shape, so the host
/// sees neither.
void hand_on_between_repetitions(Graph& graph) {
  for (const GraphOutput& output : graph.outputs()) {
    std::vector<TensorId> alike;
    for (const TensorId input : graph.inputs()) {
      if (!graph.tensor(input).is_state && graph.shape(input) == graph.shape(output.tensor))
        alike.push_back(input);
    }
    if (alike.empty() || graph.tensor(output.tensor).is_state) continue;
    graph.mark_handed_on(output.tensor);
    if (!any_of(alike, [&](TensorId id) { return graph.tensor(id).is_handed_on; }))
      graph.mark_handed_on(alike[0]);
  }
}

Job job_of_block(const Workload& workload, const Block& block, const std::vector<NodeId>& nodes) {
  const Graph& graph = workload.graph;
  const std::set<NodeId> members(nodes.begin(), nodes.end());
  const auto is_member = [&](NodeId id) { return members.count(id) > 0; };
  std::vector<GraphOutput> outputs;
  for (const GraphOutput& output : graph.outputs()) {
    if (is_member(std::max<NodeId>(graph.tensor(output.tensor).producer, 0)))
      outputs.push_back(output);
  }
  const size_t own_outputs = outputs.size();
  for (const NodeId id : nodes) {
    for (const TensorId result : graph.node(id).outputs) {
      if (!graph.tensor(result).is_output && !all_of(graph.tensor(result).consumers, is_member))
        outputs.push_back({graph.node(id).name, result});
    }
  }
  Job job{
      {workload.name, graph.part(nodes, outputs), workload.copies, false, "", {}}, nodes, block};
  Graph& own = job.workload.graph;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i >= own_outputs || graph.tensor(outputs[i].tensor).is_handed_on)
      own.mark_handed_on(own.outputs()[i].tensor);
  }
  for (NodeId id = 0; id < count_of(nodes); ++id) {
    own.set_block(id, {});
    for (size_t i = 0; i < own.node(id).inputs.size(); ++i) {
      const Tensor& source = graph.tensor(graph.node(nodes[id]).inputs[i]);
      if (source.producer != kNoNode && !source.is_output && !is_member(source.producer))
        own.mark_handed_on(own.node(id).inputs[i]);
    }
  }
  // A language model's first and last blocks repeat once a step, but through the host.
  if (block.times > 1 && !workload.generation) hand_on_between_repetitions(own);
  return job;
}

/// A job for each block that the route visits. Where a loop keeps its weights, a block may have
/// two.
std::vector<Job> jobs_of_blocks(const Workload& workload) {
  std::map<int64_t, std::pair<int64_t, LoopWeights>> visits;
  for (const Step& step : workload.steps) {
    for (const Block& block : step.blocks) {
      auto& [times, weights] = visits[block.number];
      times = checked_add(times, checked_mul(step.times, block.times));
      weights = step.weights;
    }
  }
  std::vector<Job> jobs;
  for (const auto& [block, nodes] : blocks_of(workload.graph)) {
    Job job = job_of_block(workload, block, nodes);
    if (const auto first = visits.find(block.number + kFirstTurn); first != visits.end()) {
      jobs.push_back(job);
      jobs.back().block = {first->first, first->second.first};
      jobs.back().weights = first->second.second;
      jobs.back().other_runs = block.times - first->second.first;
      job.other_runs = first->second.first;
    }
    if (const auto own = visits.find(block.number); own != visits.end()) {
      job.block = {block.number, own->second.first};
      job.weights = own->second.second;
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

/// A text that is equal for graphs which differ only in names.
std::string structure_of(const Graph& graph) {
  std::string all;
  const auto out = std::back_inserter(all);
  for (const Tensor& tensor : graph.tensors())
    fmt::format_to(out, "{} {} [{}] [{}] {} {} {}\n", static_cast<int>(tensor.kind),
                   static_cast<int>(tensor.type.data), fmt::join(tensor.type.shape, ","),
                   fmt::join(tensor.values, ","), tensor.is_output, tensor.is_state,
                   tensor.is_handed_on);
  for (const Node& node : graph.nodes()) {
    fmt::format_to(out, "{} [{}] [{}] {} {} {} {} {} {} {}", fmt::ptr(node.op),
                   fmt::join(node.inputs, ","), fmt::join(node.outputs, ","),
                   node.precision ? name_of(*node.precision) : "", node.bits.input,
                   node.bits.weight, node.bits.output, node.turn, node.group_size.value_or(-1),
                   node.stored_bits);
    all += to_attributes(node.coding);
    for (const Attribute& attribute : node.attributes)
      fmt::format_to(out, " {}={}[{}]", attribute.name, attribute.word,
                     fmt::join(attribute.numbers, ","));
    all += '\n';
  }
  for (const GraphOutput& output : graph.outputs()) fmt::format_to(out, "{} ", output.tensor);
  return all;
}

void find_twins(std::vector<Job>& jobs) {
  std::unordered_map<std::string, size_t> firsts;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const auto [first, is_new] = firsts.try_emplace(structure_of(jobs[i].workload.graph), i);
    if (!is_new) jobs[i].twin = first->second;
  }
}

}  // namespace

std::string_view name_of(RequestPhase phase) {
  constexpr std::array<std::string_view, 5> names{"encoder", "cross_cache", "prefill", "decode",
                                                  "denoise"};
  return names.at(static_cast<size_t>(phase));
}

int64_t Workload::batch() const {
  return generation ? generation->batch : checked_mul(copies, frames_of(graph));
}

bool Workload::has_blocks() const {
  return any_of(graph.nodes(), [&](const Node& node) {
    return node.block.times > 1 || node.block.number != graph.node(0).block.number;
  });
}

std::vector<std::pair<Block, std::vector<NodeId>>> blocks_of(const Graph& graph) {
  std::map<int64_t, std::vector<NodeId>> by_number;
  for (const Node& node : graph.nodes()) by_number[node.block.number].push_back(graph.id_of(node));
  std::vector<std::pair<Block, std::vector<NodeId>>> blocks;
  bool last_has_work = true;
  for (const auto& [number, nodes] : by_number) {
    const bool has_work =
        any_of(nodes, [&](NodeId id) { return !graph.node(id).is(Family::reshape); });
    if (blocks.empty() || (has_work && last_has_work)) blocks.emplace_back();
    last_has_work = has_work || (last_has_work && !blocks.back().second.empty());
    if (has_work) blocks.back().first = graph.node(nodes[0]).block;
    append(blocks.back().second, nodes);
  }
  return blocks;
}

std::vector<Job> jobs_of(const Workload& workload) {
  if (workload.has_blocks()) return jobs_of_blocks(workload);
  const Graph& graph = workload.graph;
  std::vector<NodeId> leader = sequence<NodeId>(0, count_of(graph.nodes()));
  std::vector<Job> jobs;
  if (!workload.independent) {
    jobs.push_back({workload, leader});
    return jobs;
  }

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
  for (size_t first = 0; first < members.size(); ++first) {
    if (members[first].empty()) continue;
    jobs.push_back(
        {{workload.name, graph.part(members[first], outputs[first]), workload.copies, true, "", {}},
         members[first]});
  }
  find_twins(jobs);
  return jobs;
}

}  // namespace npusim
