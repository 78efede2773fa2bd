#pragma once

#include "results/statistics.hpp"
#include "workloads/workload.hpp"

namespace npusim {

/// Shares a run's simulated cycles out among its operators, on a machine whose layers run in turn.
/// Each category's whole cycles add up exactly, however fractional the bills are.
class OperatorAccounts {
 public:
  /// How work that several operators do together is divided among them.
  enum class Basis {
    macs,        ///< By MACs, or by `arithmetic` where none of the operators multiplies.
    arithmetic,  ///< ALU operations times elements. Where there are none, the leading one takes
                 ///< all.
  };

  /// `breakdown` gives the categories' names, in the order by which `bill` numbers them.
  OperatorAccounts(const Workload& workload, const CycleCounts& breakdown);

  void bill(const std::vector<NodeId>& nodes, Basis basis, size_t category, double cycles);
  /// Opens a row for work that is no operator of the graph. Pass its id to `bill` with no other.
  NodeId open(std::string name, std::string type, std::string layer);

  /// One row an operator. `layers` says which layer each is in.
  Table table(const Table& layers) const;

 private:
  struct Account {
    std::string name;
    std::string type;
    std::string layer;
    std::vector<Cycles> cycles;
  };

  double weight_of(NodeId id, Basis basis) const;
  void post(NodeId id, size_t category, double cycles);

  const Workload& workload_;
  CycleCounts breakdown_;
  std::vector<Account> accounts_;
  std::vector<double> billed_;  ///< So far, in each category.
};

/// Rounds fractional cycles so that they add up to their rounded sum.
CycleCounts rounded_to_their_sum(const std::vector<std::pair<std::string, double>>& parts);

}  // namespace npusim
