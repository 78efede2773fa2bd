#pragma once

#include <array>

#include "machines/gpnpu/program/program.hpp"
#include "results/statistics.hpp"

namespace npusim::gpnpu {

/// Who owns a cycle of a core. Neighbouring owners make up a category.
enum class Owner {
  compute,
  data_array,
  mac,
  data_external,
  load_wait,
  store_wait,
  broadcast_wait,
  gather_wait,
  barrier,
  imbalance,
  idle
};
constexpr size_t kOwners = 11;
using Owned = std::array<Cycles, kOwners>;

/// Every run has the categories up to `data_ocm`. A split frame adds `data_link` and `imbalance`,
/// and a scenario adds `idle`.
enum class Category {
  compute,
  data_array,
  mac,
  data_external,
  data_ocm,
  data_link,
  imbalance,
  idle
};
constexpr std::array<CategoryName, 8> kCategories{
    {{"compute", "Issuing ALU and control instructions"},
     {"data_array", "Moving data among PEs"},
     {"mac", "Issuing MAC instructions, or draining after a dot product"},
     {"data_external", "Waiting for data that comes from DDR, or goes there"},
     {"data_ocm", "Waiting for data to cross between the OCM and the array"},
     {"data_link", "Waiting for data or a signal to cross the link between the OCMs"},
     {"imbalance", "Waiting for other cores to finish their shares"},
     {"idle", "Without a job"}}};

struct OwnerName {
  Category category;
  /// Empty where the owner is all of its category.
  CategoryName part = {};
};
/// In the order of the enumeration.
constexpr std::array<OwnerName, kOwners> kOwnerNames{
    {{Category::compute},
     {Category::data_array},
     {Category::mac},
     {Category::data_external},
     {Category::data_ocm, {"load_wait", "Of data_ocm, waiting for a tile to be loaded"}},
     {Category::data_ocm, {"store_wait", "Of data_ocm, waiting for a tile to be stored"}},
     {Category::data_ocm, {"broadcast_wait", "Of data_ocm, waiting for weights on the broadcast"}},
     {Category::data_link, {"gather_wait", "Of data_link, waiting for halos and gathered tensors"}},
     {Category::data_link, {"barrier", "Of data_link, signalling to the other cores"}},
     {Category::imbalance},
     {Category::idle}}};

inline const CategoryName& name_of(Category category) {
  return kCategories.at(static_cast<size_t>(category));
}
inline const CategoryName& name_of(Owner owner) {
  const OwnerName& name = kOwnerNames.at(static_cast<size_t>(owner));
  return name.part.name.empty() ? name_of(name.category) : name.part;
}

inline std::vector<Category> categories_with(bool splits_frames, bool is_scenario) {
  std::vector<Category> all{Category::compute, Category::data_array, Category::mac,
                            Category::data_external, Category::data_ocm};
  if (splits_frames) all.insert(all.end(), {Category::data_link, Category::imbalance});
  if (is_scenario) all.push_back(Category::idle);
  return all;
}
/// The categories that one job has on this chip.
inline std::vector<Category> categories_on(const Parameters& chip) {
  return categories_with(chip.splits_frames(), false);
}

inline std::vector<Owner> owners_in(Category category) {
  std::vector<Owner> owners;
  for (size_t i = 0; i < kOwners; ++i) {
    if (kOwnerNames.at(i).category == category) owners.push_back(static_cast<Owner>(i));
  }
  return owners;
}

inline Cycles cycles_of(const Owned& owned, Owner owner) {
  return owned.at(static_cast<size_t>(owner));
}
inline Cycles cycles_of(const Owned& owned, Category category) {
  Cycles sum;
  for (size_t i = 0; i < kOwners; ++i) {
    if (kOwnerNames.at(i).category == category) sum += owned.at(i);
  }
  return sum;
}

/// How many ledger steps a region takes: one for its launch, and then one for each stage. These are
/// not the steps of its loops.
inline size_t steps_of(const Region& region) { return 1 + region.stages.size(); }

}  // namespace npusim::gpnpu
