#include "machines/dataflow/host_report.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/reporting.hpp"

namespace npusim::dataflow {
namespace {

struct TimedShare {
  std::optional<double> share;  ///< Unset where nothing bounds the host's work.
  const char* measure;
};

/// Whether an unread operator may multiply. Its type is the file's, such as QLinearConv.
bool may_hold_macs(const UnreadOperator& unread) {
  if (const Operator* op = find_operator(unread.type)) return multiplies(*op);
  return any_of(split("Attention Conv Gemm If Loop LSTM MatMul Scan", ' '),
                [&](std::string_view word) { return has_part(unread.type, word); });
}

/// One for each MAC, or for each value of a result that takes none.
double operations_of(const Graph& graph, const std::vector<NodeId>& nodes) {
  double operations = 0;
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    if (node.is(Family::reshape)) continue;
    operations += real(std::max(macs_of(graph, node), graph.elements(node.outputs[0])));
  }
  return operations;
}

/// The share of the MACs, unless that would hide much of the host's work.
TimedShare timed_share(const Workload& workload, const std::vector<NodeId>& on_host) {
  const Graph& graph = workload.graph;
  const int64_t nodes = count_of(graph.nodes());
  if (any_of(workload.unread, may_hold_macs)) return {std::nullopt, "MACs"};
  if (workload.macs() == 0)
    return {ratio(nodes - count_of(on_host), nodes + count_of(workload.unread)), "operators"};
  const double of_macs = 1 - ratio(macs_of(workload, on_host), workload.macs());
  const double of_operations =
      1 - operations_of(graph, on_host) / operations_of(graph, sequence<NodeId>(0, nodes));
  if (of_macs >= kLeastTimedShare && of_operations < kLeastTimedShare)
    return {of_operations, "operations"};
  return {of_macs, "MACs"};
}

std::string share_text(const TimedShare& timed) {
  if (!timed.share) return fmt::format("an unknown share of the {}", timed.measure);
  const std::string text = to_text(*timed.share, Style::percent);
  return fmt::format("{} of the {}", text == "100.0%" && *timed.share < 1 ? "over 99.9%" : text,
                     timed.measure);
}

void add_timed_share(Result& result, const TimedShare& timed) {
  const std::string text = share_text(timed);
  const double share = timed.share.value_or(0);
  append(result.figures, {{{"timed", "Timed", Style::text}, text + "; the host's work is not"},
                          datum("timed_mac_share", share)});
  if (share >= kLeastTimedShare) return;
  result.scope += fmt::format(": a part of the network, with {}", text);
  const std::string rest =
      timed.share ? to_text(1 - share, Style::percent) : "products with no static shape";
  result.warnings.push_back(
      {"mostly-on-host",
       fmt::format("the latency and FPS cover only {}; {} are left to the host, and not timed",
                   text, rest),
       "", "'gpnpu-sim check' says what the chip refuses"});
}

}  // namespace

void add_host(Result& result, const Workload& workload, const std::vector<NodeId>& on_host) {
  std::vector<std::string> names = names_of(workload.graph, on_host);
  for (const UnreadOperator& op : workload.unread) names.push_back(op.name);
  result.figures.push_back(datum("host", names));
  if (names.empty()) return;
  result.scope = "chip only";
  result.host_macs = macs_of(workload, on_host);
  add_timed_share(result, timed_share(workload, on_host));
  result.layers.add_row({{"name", "(host)"},
                         {"operators", names},
                         {"macs", result.host_macs},
                         {"cycles", int64_t{0}},
                         {"bound", "host"},
                         {"mapping", "not timed"}});
  if (!on_host.empty())
    result.notes.push_back(fmt::format("Left to the host, and not timed: {}. The first is {}.",
                                       tally(workload.graph, on_host), quote(names[0])));
  if (!workload.unread.empty())
    result.notes.push_back(
        fmt::format("Left to the host, and neither timed nor counted in the MACs: {} with no "
                    "static shape. The first is {} ({}).",
                    counted(count_of(workload.unread), "operator"), quote(workload.unread[0].name),
                    workload.unread[0].type));
}

}  // namespace npusim::dataflow
