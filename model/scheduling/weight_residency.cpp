#include "scheduling/weight_residency.hpp"

#include "core/containers.hpp"

namespace npusim {

WeightResidency::WeightResidency(const std::vector<Footprint>& programs, Bytes ocm)
    : tenants_(mapped(programs, [](const Footprint& one) {
        return Tenant{one.working, one.weights};
      })) {
  place_above_all(ocm);
  for (const Tenant& tenant : tenants_) overwrite_others(tenant);
}

/// Starts with every program's weights at the top, and moves the largest down until the rest fit.
void WeightResidency::place_above_all(Bytes ocm) {
  std::vector<Tenant*> largest_first;
  for (Tenant& tenant : tenants_) {
    tenant.is_above_all = true;
    largest_first.push_back(&tenant);
  }
  std::stable_sort(largest_first.begin(), largest_first.end(),
                   [](const Tenant* a, const Tenant* b) { return a->weights > b->weights; });
  for (Tenant* largest : largest_first) {
    Bytes bottom;
    Bytes above;
    for (const Tenant& tenant : tenants_) {
      bottom = std::max(bottom, tenant.top());
      if (tenant.is_above_all) above += tenant.weights;
    }
    if (bottom + above <= ocm) return;
    largest->is_above_all = false;
  }
}

void WeightResidency::overwrite_others(const Tenant& running) {
  for (Tenant& other : tenants_) {
    if (&other != &running && !other.is_above_all)
      other.lost = std::clamp(running.top() - other.working, other.lost, other.weights);
  }
}

Bytes WeightResidency::lost(size_t program, int64_t rank) const {
  const Tenant& tenant = tenants_[program];
  return tenant.rank.value_or(rank) == rank ? tenant.lost : tenant.weights;
}

void WeightResidency::has_run(size_t program, int64_t rank, bool has_lost_weights_back) {
  Tenant& tenant = tenants_[program];
  tenant.lost = has_lost_weights_back ? Bytes() : lost(program, rank);
  tenant.rank = rank;
  overwrite_others(tenant);
}

void WeightResidency::lose_all() {
  for (Tenant& tenant : tenants_) tenant.lost = tenant.weights;
}

std::vector<Bytes> WeightResidency::all_lost() const {
  return mapped(tenants_, [](const Tenant& tenant) { return tenant.lost; });
}

}  // namespace npusim
