#include "machines/operator_accounts.hpp"

#include <unordered_map>

#include "core/errors.hpp"
#include "machines/reporting.hpp"

namespace npusim {
namespace {

/// Adds to a running sum, and gives the whole cycles by which that grew.
Cycles advance(double& sum, double cycles) {
  const int64_t before = std::llround(sum);
  return Cycles(std::llround(sum += cycles) - before);
}

}  // namespace

OperatorAccounts::OperatorAccounts(const Workload& workload, const CycleCounts& breakdown)
    : workload_(workload), breakdown_(breakdown), billed_(breakdown.size()) {
  for (const Node& node : workload.graph.nodes()) open(node.name, std::string(node.op->name), "");
}

NodeId OperatorAccounts::open(std::string name, std::string type, std::string layer) {
  accounts_.push_back(
      {std::move(name), std::move(type), std::move(layer), std::vector<Cycles>(breakdown_.size())});
  return count_of(accounts_) - 1;
}

double OperatorAccounts::weight_of(NodeId id, Basis basis) const {
  const Graph& graph = workload_.graph;
  const Node& node = graph.node(id);
  if (basis == Basis::macs) return real(macs_of(graph, node));
  if (node.is(Family::convolution) || node.is(Family::matrix_product)) return 0;
  // A nonlinear function or a division takes about as long as this many simple operations.
  constexpr double slow = 12;
  const Arithmetic work = arithmetic_of(graph, node);
  const bool is_heavy = node.is(Family::softmax) || node.is("TopK");
  return (is_heavy ? 2 * slow : real(work.simple) + slow * real(work.nonlinear + work.divisions)) *
         real(std::max(graph.elements(node.inputs[0]), graph.elements(node.outputs[0])));
}

void OperatorAccounts::post(NodeId id, size_t category, double cycles) {
  accounts_[id].cycles[category] += advance(billed_[category], cycles);
}

void OperatorAccounts::bill(const std::vector<NodeId>& nodes, Basis basis, size_t category,
                            double cycles) {
  if (cycles <= 0) return;
  if (nodes.size() == 1) return post(nodes[0], category, cycles);
  const std::vector<double> weights =
      mapped(nodes, [&](NodeId id) { return weight_of(id, basis); });
  const double all = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (all == 0 && basis == Basis::macs) return bill(nodes, Basis::arithmetic, category, cycles);
  if (all == 0) return post(leading_node(workload_.graph, nodes), category, cycles);
  for (size_t i = 0; i < nodes.size(); ++i) post(nodes[i], category, cycles * weights[i] / all);
}

Table OperatorAccounts::table(const Table& layers) const {
  std::unordered_map<std::string_view, const Value*> layer_of;
  for (size_t row = 0; row < layers.rows.size(); ++row) {
    for (const std::string& name : std::get<std::vector<std::string>>(layers.at(row, "operators")))
      layer_of[name] = &layers.at(row, "name");
  }
  Table table{"operators",
              {{"name", "Operator"},
               {"type", "Type"},
               {"layer", "", Style::hidden},
               {"macs", "MACs", Style::count},
               {"cycles", "Cycles", Style::count},
               {"share", "Share", Style::percent},
               {"bound", "Bound"}}};
  for (const auto& [name, cycles] : breakdown_)
    table.columns.push_back({"breakdown." + name, "", Style::hidden});
  const Graph& graph = workload_.graph;
  const Cycles total = total_of(breakdown_);
  CycleCounts own = breakdown_;
  Cycles billed;
  for (NodeId id = 0; id < count_of(accounts_); ++id) {
    const Account& account = accounts_[id];
    const bool in_graph = id < count_of(graph.nodes());
    for (size_t i = 0; i < own.size(); ++i) own[i].second = account.cycles[i];
    const Cycles cycles = total_of(own);
    const auto layer = layer_of.find(account.name);
    // In the columns' order. Finding each by its name would take 3% of a short run.
    std::vector<Value>& row = table.rows.emplace_back();
    row.reserve(table.columns.size());
    row.emplace_back(account.name);
    row.emplace_back(account.type);
    row.push_back(!in_graph ? account.layer : (layer == layer_of.end() ? Value() : *layer->second));
    row.emplace_back(in_graph ? workload_.macs(graph.node(id)) : 0);
    row.emplace_back(cycles.count());
    row.emplace_back(cycles.real() / total.real());
    row.push_back(cycles.zero() ? Value() : largest_of(own));
    for (const Cycles part : account.cycles) row.emplace_back(part.count());
    billed += cycles;
  }
  assert_law(billed == total, "operators are billed {} of {} cycles", billed.count(),
             total.count());
  return table;
}

CycleCounts rounded_to_their_sum(const std::vector<std::pair<std::string, double>>& parts) {
  double sum = 0;
  return mapped(parts,
                [&](const auto& part) { return std::pair(part.first, advance(sum, part.second)); });
}

}  // namespace npusim
