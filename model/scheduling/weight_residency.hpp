#pragma once

#include <optional>
#include <vector>

#include "core/quantities.hpp"

namespace npusim {

/// What a program takes of a core's OCM.
struct Footprint {
  Bytes working;
  Bytes weights;  ///< That it keeps there between its runs.
};

/// Which resident weights one core's OCM still holds, as several programs take turns on it.
///
/// Every program works at the bottom of the OCM. As many as fit, the smallest first, keep their
/// resident weights above all that, where nothing overwrites them. The others keep theirs right
/// above their own working space, and lose what a later program reaches.
class WeightResidency {
 public:
  /// Programs that never run on this core take nothing. It starts as if each of the others
  /// had just run.
  WeightResidency(const std::vector<Footprint>& programs, Bytes ocm);

  /// What a program must fetch again to run here with this rank in its team.
  Bytes lost(size_t program, int64_t rank) const;
  void has_run(size_t program, int64_t rank, bool has_lost_weights_back);
  void lose_all();
  /// By program.
  std::vector<Bytes> all_lost() const;

 private:
  struct Tenant {
    Bytes working;
    Bytes weights;
    bool is_above_all = false;
    Bytes lost = {};
    /// The rank whose share of the weights the OCM holds.
    std::optional<int64_t> rank = std::nullopt;

    Bytes top() const { return is_above_all ? working : working + weights; }
  };

  void place_above_all(Bytes ocm);
  void overwrite_others(const Tenant& running);

  std::vector<Tenant> tenants_;
};

}  // namespace npusim
