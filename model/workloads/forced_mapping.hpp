// What a mapping file fixes of a workload's compilation. docs/mappings.md describes each key.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "workloads/workload.hpp"

namespace npusim {

constexpr int kMappingVersion = 1;

/// In the order of kMappingKeys.
enum class MappingKey {
  split,
  cores,
  packing,
  window,
  partitions,
  tiles,
  partition_rows,
  partition_cols,
  patch_rows,
  patch_cols,
  leftover_tiles,
  leftover_partitions,
  leftover_rows,
  leftover_cols,
  passes,
  chunks,
  chunks_cut,
  load_buffers,
  store_buffers,
  kept_weights,
};

/// A key takes a number in its range, or else one of its words, which stands for its position.
struct DeclaredMappingKey {
  std::string_view name;
  std::string_view words = "";
  int64_t least = 1;
  int64_t most = int64_t{1} << 40;
};

constexpr DeclaredMappingKey kMappingKeys[] = {
    {"split", "none frames images rows channels"},
    {"cores"},
    {"packing", "none flat blocks patches"},
    {"window", "mesh border_in_steps rows_by_dma taps_by_dma"},
    {"partitions"},
    {"tiles"},
    {"partition_rows"},
    {"partition_cols"},
    {"patch_rows"},
    {"patch_cols"},
    {"leftover_tiles", "", 0},
    {"leftover_partitions"},
    {"leftover_rows"},
    {"leftover_cols"},
    {"passes"},
    {"chunks"},
    {"chunks_cut", "output input"},
    {"load_buffers", "", 1, 2},
    {"store_buffers", "", 1, 2},
    {"kept_weights", "", 0},
};

/// A value for some or all of the keys.
struct MappingValues {
  std::array<std::optional<int64_t>, std::size(kMappingKeys)> values = {};

  std::optional<int64_t>& operator[](MappingKey key) { return values[static_cast<size_t>(key)]; }
  const std::optional<int64_t>& operator[](MappingKey key) const {
    return values[static_cast<size_t>(key)];
  }
  bool allows(MappingKey key, int64_t value) const { return (*this)[key].value_or(value) == value; }
  /// No key has one value here and another there.
  bool agrees_with(const MappingValues& other) const;
  /// "partitions: 2", for a key that has a value.
  std::string text_of(size_t key) const;
};

struct NamedOperator {
  NodeId node = kNoNode;
  std::string place;
};

struct ForcedRegion {
  /// Bounds that lie inside an operator of several kernels: `count` kernels, which begin `skip`
  /// after the first of the operator `from`.
  struct Kernels {
    NamedOperator from;
    int64_t skip = 0;
    int64_t count = 1;
  };

  std::string place;
  std::vector<NamedOperator> operators = {};
  std::optional<Kernels> kernels = {};
  MappingValues mapping = {};
  /// The mapping whose traffic decides which tensors get the OCM, if that is not `mapping`.
  std::optional<MappingValues> placed_as = {};

  std::vector<NodeId> nodes() const {
    return mapped(operators, [](const NamedOperator& named) { return named.node; });
  }
};

/// The choices that hold for a whole job.
struct ForcedPlan {
  std::string place;
  std::optional<NamedOperator> job = {};  ///< Any of its operators. Nothing means every job.
  std::optional<int64_t> frames = {};
  std::optional<int64_t> cores = {};
  std::optional<Bytes> weight_room = {};
  std::optional<bool> packs = {};
  std::optional<bool> ddr_hides = {};
  std::optional<bool> sliced = {};
  std::optional<bool> refetches = {};
  std::optional<std::vector<NamedOperator>> separate = {};  ///< Attentions that are no one kernel.
};

struct ForcedMapping {
  std::string path;
  std::vector<NamedOperator> cut_after = {};
  std::vector<ForcedRegion> regions = {};
  std::vector<ForcedPlan> plans = {};  ///< At most one for a job.

  bool empty() const { return cut_after.empty() && regions.empty() && plans.empty(); }
  ForcedPlan plan() const { return plans.empty() ? ForcedPlan{path} : plans[0]; }
};

/// Each job's part, with the job's own nodes, by the job's first source node. Refuses a region
/// that spans jobs, and two plans for one.
std::map<NodeId, ForcedMapping> by_job(const ForcedMapping& forced, const Workload& workload);

}  // namespace npusim
