// The order of the rules, and those that follow an operator through its cores, stages and regions.
#include "machines/gpnpu/program/verify/coverage.hpp"

#include <array>

#include "graph/state.hpp"
#include "machines/gpnpu/program/verify/audit.hpp"
#include "machines/gpnpu/program/verify/coverage_rules.hpp"

namespace npusim::gpnpu {
namespace coverage {
namespace {

using ShareAxis = CoreShare::Axis;

bool is_attention(const Region& region) { return region.tiles.chunks == ChunkAxis::keys; }
bool is_recurrence(const Region& region) {
  return region.tiles.main.layout == TileLayout::recurrence;
}

/// A core's sizes along each axis that cores can share out, in the order of ShareAxis.
std::array<int64_t, 5> sizes_of(const Region& region) {
  const Tiles& tiles = region.tiles;
  return {1, tiles.frames, tiles.images, tiles.is_list() ? tiles.width : tiles.height,
          tiles.has_heads() ? tiles.heads : region.stages.back().channels};
}

/// The same for the whole team.
int64_t whole_size(const Region& region, ShareAxis axis) {
  const CoreShare& share = region.tiles.share;
  return share.axis == axis ? share.size : sizes_of(region)[static_cast<size_t>(axis)];
}

/// The shares follow each other without a gap. Gives the number of cores that have one.
int64_t check_shares(const Site& first) {
  const Region& lead = first.region();
  first.require(!lead.is_idle(), "stages", "it has no stage");
  int64_t cores = 0;
  int64_t reached = 0;
  for (; cores < first.program.team_size() && !first.on_core(cores).region().is_idle(); ++cores) {
    const Site site = first.on_core(cores);
    const Region& region = site.region();
    const CoreShare& share = region.tiles.share;
    site.require(share.begin == reached && share.length() > 0, "cores",
                 "its share runs from {} to {}, and those before it end at {}", share.begin,
                 share.end, reached);
    site.require(sizes_of(region)[static_cast<size_t>(share.axis)] >= share.length(), "cores",
                 "it works on less than its share of {}", share.length());
    const auto agrees = [&](ShareAxis axis) {
      return whole_size(region, axis) == whole_size(lead, axis);
    };
    site.require(share.axis == lead.tiles.share.axis && agrees(ShareAxis::frames) &&
                     agrees(ShareAxis::images) && agrees(ShareAxis::rows) &&
                     agrees(ShareAxis::channels) && region.branch.slices == lead.branch.slices,
                 "cores", "its sizes differ from those of the first core");
    const int64_t repeats = site.program.of_rank(cores).repeats;
    site.require(whole_size(region, ShareAxis::frames) * repeats == site.job.copies, "frames",
                 "{} repeats of {} frames are not the batch of {}", repeats,
                 whole_size(region, ShareAxis::frames), site.job.copies);
    reached = share.end;
  }
  first.require(reached == lead.tiles.share.size, "cores", "the cores' shares end at {} of {}",
                reached, lead.tiles.share.size);
  return cores;
}

/// Partitions, passes and output chunks together reach each kernel's last channel.
void check_channels(const Site& site, const TileSet& set, const std::vector<Stage>& stages) {
  const Region& region = site.region();
  site.require(stages.size() == site.label().stages.size(), "stages",
               "it has {} stages, and its operators need {}", stages.size(),
               site.label().stages.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    const Stage& stage = stages[i];
    if (i + 1 < stages.size() && stages[i + 1].kernel == stage.kernel) continue;
    site.require(stage.channels > 0, "stages", "no stage finishes kernel {}", stage.kernel);
    if (region.tiles.has_heads() || is_recurrence(region)) continue;
    const int64_t chunks =
        region.tiles.chunks == ChunkAxis::outputs ? region.loops.per_tile(stage.cadence) : 1;
    const double finished = stage.outputs / real(set.pixels_per_pe()) * real(set.partitions) *
                            real(region.loops.passes) * real(chunks);
    site.require(finished >= real(stage.channels), "channels",
                 "partitions, passes and chunks finish {} of {} channels", finished,
                 stage.channels);
  }
}

/// Whether a kernel over so many `elements`, in one run of the graph, gives a node's result.
bool is_result_of(const Graph& graph, const Node& node, int64_t elements, bool multiplies) {
  const int64_t first = graph.elements(node.outputs[0]);
  // Kernels that work in whole blocks also compute the elements that fill the last one.
  if (node.is("ConvTranspose") || node.is(Family::experts)) return multiplies && elements >= first;
  if (node.is(Family::custom)) return elements >= first;
  if (node.is(Family::convolution) || node.is(Family::matrix_product))
    return multiplies && elements == first;
  // The data decide what a selection gives, so only its loads can be checked.
  if (node.is(Family::selection)) return true;
  if (node.is(Family::reduction) && elements == graph.elements(node.inputs[0])) return true;
  if (const auto appended = append_of(graph, node);
      appended && elements == graph.elements(appended->rows))
    return true;
  return any_of(node.outputs, [&](TensorId output) { return elements == graph.elements(output); });
}

/// Operators of the other families may be a view, or join the kernel before them.
bool needs_own_kernel(const Node& node) {
  return !contains(std::array{Family::elementwise, Family::normalization, Family::reshape,
                              Family::movement, Family::indexed, Family::custom},
                   node.op->family);
}

/// Finds each operator in one region, with a kernel of the size of its result.
class OutputLedger {
 public:
  explicit OutputLedger(const Graph& graph) : graph_(graph), entries_(graph.nodes().size()) {}

  void add(const Site& site) {
    for (const NodeId node : site.label().nodes) {
      Entry& entry = entries_[node];
      site.require(!entry.region, "outputs", "'{}' has already run", graph_.node(node).name);
      entry.region = site.index;
    }
    const std::vector<Stage>& stages = site.region().stages;
    for (size_t i = 0; i < stages.size(); ++i) {
      if (stages[i].channels > 0) add_kernel(site, i);
    }
  }

  void check(const Workload& job, const Parameters& chip, const Program& program) const {
    for (const Node& node : graph_.nodes()) {
      const Entry& entry = entries_[graph_.id_of(node)];
      if (!entry.region)
        fail_simulation("the program breaks the rule 'outputs': no region runs '{}'", node.name);
      Site{job, chip, program, *entry.region}.require(
          entry.is_produced || (entry.elements == 0 && !needs_own_kernel(node)), "outputs",
          "'{}' has {} elements, and its tiles make {}", node.name,
          graph_.elements(node.outputs[0]), entry.elements);
    }
  }

 private:
  struct Entry {
    std::optional<size_t> region;
    int64_t elements = 0;  ///< Of its last kernel.
    bool is_produced = false;
  };

  void add_kernel(const Site& site, size_t index) {
    const Region& region = site.region();
    const Stage& stage = region.stages[index];
    site.require(stage.kernel == kernels_, "stages", "kernel {} runs in the place of kernel {}",
                 stage.kernel, kernels_);
    ++kernels_;
    const std::vector<NodeId>& owners = site.owners(index);
    if (owners.empty()) return;
    // The last operator of a pattern gives its result. Attention and recurrence have rules of their
    // own, and a detector's decode declares that it works out only the boxes that win.
    for (const NodeId inner : owners) {
      if (inner != owners.back() || !site.label().hand_written.empty() || is_recurrence(region))
        entries_[inner].is_produced = true;
    }
    const Tiles& tiles = region.tiles;
    const bool multiplies = any_of(region.stages, [&](const Stage& other) {
      return other.kernel == stage.kernel && other.instructions.mac > 0;
    });
    Entry& entry = entries_[owners.back()];
    entry.elements = product(
        std::array{region.branch.slices, whole_size(region, ShareAxis::images),
                   whole_size(region, ShareAxis::rows), tiles.is_list() ? 1 : tiles.width,
                   tiles.share.axis == ShareAxis::channels ? tiles.share.size : stage.channels});
    entry.is_produced = entry.is_produced || is_result_of(graph_, graph_.node(owners.back()),
                                                          entry.elements, multiplies);
  }

  const Graph& graph_;
  std::vector<Entry> entries_;
  int64_t kernels_ = 0;
};

void check_loops(const Site& site) {
  const Region& region = site.region();
  check_tiles(site);
  check_channels(site, region.tiles.main, region.stages);
  if (region.tiles.leftover) check_channels(site, *region.tiles.leftover, region.leftover_stages);
  if (is_attention(region)) check_attention(site);
  if (is_recurrence(region)) check_recurrence(site);
  if (region.tiles.chunks == ChunkAxis::items) check_stationary(site);
}

}  // namespace

void Site::refuse(std::string_view rule, const std::string& breach) const {
  Audit{job, job.graph, chip, program}.breach({rank, index}, rule, breach);
}

}  // namespace coverage

void verify_coverage(const Workload& job, const Parameters& chip, const Program& program) {
  using coverage::Site;
  for (int64_t rank = 0; rank < program.team_size(); ++rank)
    assert_law(program.of_rank(rank).regions.size() == program.labels.size() &&
                   program.of_rank(rank).labels.size() == program.labels.size(),
               "the program breaks the rule 'cores': core {} has {} of {} regions", rank,
               program.of_rank(rank).regions.size(), program.labels.size());
  coverage::OutputLedger outputs(job.graph);
  std::vector<Site> sites;
  for (size_t index = 0; index < program.regions.size(); ++index) {
    const Site first{job, chip, program, index};
    const int64_t cores = coverage::check_shares(first);
    for (int64_t rank = 0; rank < cores; ++rank)
      coverage::check_loops(sites.emplace_back(first.on_core(rank)));
    outputs.add(first);
  }
  outputs.check(job, chip, program);

  const std::vector<coverage::Demands> demands = coverage::demands_of(job.graph, program);
  for (const Site& site : sites) {
    coverage::check_halos(site, demands[site.index]);
    coverage::check_transfers(site, demands[site.index]);
  }
}

}  // namespace npusim::gpnpu
