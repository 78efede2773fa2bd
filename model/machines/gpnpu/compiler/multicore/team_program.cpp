#include "machines/gpnpu/compiler/multicore/team_program.hpp"

#include <set>

#include "machines/gpnpu/compiler/multicore/link_traffic.hpp"
#include "machines/gpnpu/compiler/regions/labels.hpp"

namespace npusim::gpnpu {
namespace {

class TeamBuilder {
 public:
  TeamBuilder(const Plan& plan, Program& program)
      : plan_(plan), program_(program), cutter_(plan.conditions) {}

  void build() {
    int64_t cores = 1;
    for (const FusedGroup& fused : plan_.groups) cores = std::max(cores, fused.split.ways);
    program_.partners.resize(cores - 1);
    for (Program& partner : program_.partners) partner.repeats = program_.repeats;
    for (size_t index = 0; index < plan_.groups.size(); ++index) {
      add_shares(index);
      share_weights(index);
      const FusedGroup& fused = plan_.groups[index];
      splits_.resize(fused.group.last + 1, &fused.split);
    }
    for (const size_t index : barriers_) add_barrier_before(index % plan_.groups.size());
    // A repeat overwrites what the one before has left.
    if (!barriers_.empty()) add_barrier_before(0);
  }

 private:
  /// Cores with shares of one size run the same region.
  void add_shares(size_t index) {
    const FusedGroup& fused = plan_.groups[index];
    const Split& split = fused.split;
    Region region = program_.regions[index];
    RegionLabel label = program_.labels[index];
    std::vector<Need> needs = cutter_.needs_of(cutter_.cut(fused.group, split), split);
    for (int64_t rank = 0; rank < program_.team_size(); ++rank) {
      if (rank == split.ways) {
        region = {};
        region.loops.passes = 0;
        label = {};
      } else if (rank > 0 && rank < split.ways && split.size_of(rank) < split.size_of(rank - 1)) {
        const Share share = cutter_.cut(fused.group, split, rank);
        if (const auto choice = choose_mapping(share.conditions, share.group, scratch_)) {
          build_region(share.conditions, share.group, choice->mapping, region);
          region.lrm_in_use = allocate_lrm(region, plan_.conditions.chip);
          label = label_of(share, choice->mapping, region);
          needs = cutter_.needs_of(share, split);
        }
      }
      Program& own = program_.of_rank(rank);
      if (rank > 0) {
        own.regions.push_back(region);
        own.labels.push_back(label);
      }
      if (rank < split.ways) place_transfers(index, rank, needs);
    }
  }

  /// Says which part of each tensor a core touches, and which cores hold that.
  void place_transfers(size_t index, int64_t rank, const std::vector<Need>& needs) {
    const FusedGroup& fused = plan_.groups[index];
    const KernelGraph& graph = plan_.conditions.graph;
    Region& region = program_.of_rank(rank).regions[index];
    region.tiles.share = fused.split.share_of(rank);
    for (auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
      for (Transfer& transfer : *transfers) {
        const bool is_result = graph.pieces[transfer.piece].producer >= fused.group.first;
        transfer.share =
            (is_result ? fused.split.interval_of(rank) : needs[transfer.load].of(fused.split, rank))
                .length();
      }
    }
    for_each_read_of_earlier(region, graph, fused.group.first, [&](Transfer& transfer) {
      const Piece& piece = graph.pieces[transfer.piece];
      const bool in_ddr = plan_.conditions.in_ddr[transfer.piece];
      if (in_ddr && piece.producer == kNoKernel) return;
      const Need& need = needs[transfer.load];
      std::vector<RemoteBytes> sources =
          remote_bytes(need, fused.split, rank, *splits_[holder_of(piece)]);
      if (sources.empty()) return;
      // The others must have written it, and must not overwrite it while it is read.
      barriers_.insert(index);
      if (in_ddr) return;
      barriers_.insert(index + 1);
      transfer.remote = std::move(sources);
      transfer.reads = transfer.bytes.real() / (need.bytes * transfer.share);
    });
  }

  /// Weights that a core fetches again for each tile come at its own pace, so they are not shared.
  void share_weights(size_t index) {
    const Split& split = plan_.groups[index].split;
    const std::vector<Region*> regions =
        mapped(sequence<int64_t>(0, split.ways),
               [&](int64_t rank) { return &program_.of_rank(rank).regions[index]; });
    if (!split.shares_weights() || any_of(regions, [](const Region* region) {
          return region->weight_source == WeightSource::fetched_per_tile;
        }))
      return;
    for (Region* region : regions) region->weight_sharers = split.ways;
  }

  void add_barrier_before(size_t index) {
    for (int64_t rank = 0; rank < program_.team_size(); ++rank) {
      std::vector<Region>& regions = program_.of_rank(rank).regions;
      regions[index].waits = true;
      (index == 0 ? regions.back() : regions[index - 1]).signals = true;
    }
  }

  const Plan& plan_;
  Program& program_;
  ShareCutter cutter_;
  Region scratch_;
  std::vector<const Split*> splits_;  ///< Of each kernel so far.
  std::set<size_t> barriers_;         ///< Indices of the regions that a barrier precedes.
};

}  // namespace

void add_partners(const Plan& plan, Program& program) { TeamBuilder(plan, program).build(); }

}  // namespace npusim::gpnpu
