#include "machines/gpnpu/compiler/compile.hpp"

#include "core/containers.hpp"
#include "core/log.hpp"
#include "machines/gpnpu/compiler/fusion.hpp"
#include "machines/gpnpu/compiler/lowering/lower.hpp"
#include "machines/gpnpu/compiler/mapping_search.hpp"
#include "machines/gpnpu/compiler/ocm_plan.hpp"
#include "machines/reporting.hpp"

namespace npusim::gpnpu {
namespace {

/// Regions and the places of their tensors, for one division of the batch and of the OCM.
struct Plan {
  Conditions conditions;
  std::vector<FusedGroup> groups;
  std::vector<Region> regions;
  TensorPlacement placement;
  double cost = 0;

  /// Nothing goes through DDR more often than it must.
  bool is_ideal() const {
    return placement.complete && !any_of(regions, [](const Region& r) {
             return r.weight_source == WeightSource::fetched_per_tile;
           });
  }
};

void build_regions(Plan& plan) {
  plan.regions.resize(plan.groups.size());
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    build_region(plan.conditions, plan.groups[i].group, plan.groups[i].mapping, plan.regions[i]);
  }
}

/// DDR works beside the array, and fetches weights ahead in whatever time is left.
double estimate_plan(const Plan& plan, int64_t repeats) {
  const Parameters& chip = plan.conditions.chip;
  const double most_ahead = ddr_cycles(plan.conditions.weight_room.real(), 0, chip);
  double first_run = 0;
  double later_run = 0;
  double ahead = 0;
  Bytes weights;
  for (const Region& region : plan.regions) {
    const Estimate guess = estimate(plan.conditions, region);
    const double fetching = guess.ddr + guess.first_fetch;
    // The later tiles of the last pass still remain when the last weight has arrived.
    const Loops& loops = region.loops;
    const bool reuses = region.weight_source == WeightSource::fetched_once && fetching > ahead;
    const double tail =
        reuses ? guess.on_chip * ratio(loops.tiles - 1, loops.tiles * loops.passes) : 0;
    const double time =
        std::max({guess.on_chip, guess.ddr, guess.first_fetch - ahead + tail, fetching - ahead});
    ahead = std::min(ahead + time - fetching, most_ahead);
    first_run += time + guess.hidden_traffic();
    later_run += std::max(guess.on_chip, guess.ddr) + guess.hidden_traffic();
    weights += region.fetched_weights();
  }
  if (weights > plan.conditions.weight_room) return first_run * real(repeats);
  return (chip.resident_weights ? later_run : first_run) + later_run * real(repeats - 1);
}

Plan make_plan(const Workload& workload, const KernelGraph& graph, const Parameters& chip,
               int64_t frames, Bytes weight_room, bool ddr_hides) {
  const Bytes tensor_room = chip.ocm - ring_budget(chip) - weight_room;
  const auto is_external = [](const Piece& piece) {
    return piece.home == Piece::Home::constant || piece.home == Piece::Home::output;
  };
  // Until tensors are placed, guess that those go through DDR which leave no room for a second one.
  Plan plan{{chip, graph, frames, weight_room,
             mapped(graph.pieces,
                    [&](const Piece& piece) {
                      return is_external(piece) || piece.bytes() * frames > tensor_room / 2;
                    }),
             ddr_hides},
            {},
            {},
            {},
            0};
  Conditions& conditions = plan.conditions;
  plan.groups = fuse(conditions, workload.graph);
  build_regions(plan);
  plan.placement = place_tensors(conditions, plan.regions, tensor_room);

  // Choose the mappings again, now that the places are known and the weights have all that is left.
  for (size_t piece = 0; piece < graph.pieces.size(); ++piece)
    conditions.in_ddr[piece] = !plan.placement.spans[piece];
  conditions.weight_room = chip.ocm - ring_budget(chip) - plan.placement.high_water;
  Region scratch;
  for (FusedGroup& fused : plan.groups) {
    if (const auto choice = choose_mapping(conditions, fused.group, scratch))
      fused.mapping = choice->mapping;
  }
  build_regions(plan);
  plan.cost = estimate_plan(plan, workload.copies / frames);
  return plan;
}

/// Divisors of the batch, falling, each at most half the one before.
std::vector<int64_t> frame_choices(const Workload& workload) {
  std::vector<int64_t> choices{workload.copies};
  for (int64_t frames = workload.copies / 2; frames > 0; --frames) {
    if (workload.copies % frames == 0 && 2 * frames <= choices.back()) choices.push_back(frames);
  }
  return choices;
}

Plan best_plan(const Workload& workload, const KernelGraph& graph, const Parameters& chip) {
  Bytes weights;
  for (const Kernel& kernel : graph.kernels) weights += kernel.weights + Bytes(2);
  std::optional<Plan> best;
  for (const int64_t frames : frame_choices(workload)) {
    Bytes tried;
    for (const int64_t divisor : {2, 4, 8}) {
      const Bytes weight_room = std::min(weights, chip.ocm / divisor);
      if (weight_room == std::exchange(tried, weight_room) && divisor > 2) continue;
      bool ideal = true;
      bool complete = true;
      for (const bool ddr_hides : {false, true}) {
        Plan plan = make_plan(workload, graph, chip, frames, weight_room, ddr_hides);
        ideal = ideal && plan.is_ideal();
        complete = complete && plan.placement.complete;
        if (!best || plan.cost < best->cost) best.emplace(std::move(plan));
        if (ideal && weight_room == weights) break;
      }
      if (ideal) return std::move(*best);
      if (complete) break;
    }
  }
  return std::move(*best);
}

}  // namespace

Program compile(const Workload& workload, const Parameters& chip) {
  const KernelGraph graph = lower(workload.graph, chip);
  Plan plan = best_plan(workload, graph, chip);

  Program program;
  program.regions = std::move(plan.regions);
  program.repeats = workload.copies / plan.conditions.frames;
  program.absorbed_nodes = graph.absorbed;
  for (size_t i = 0; i < program.regions.size(); ++i) {
    const auto& [group, mapping] = plan.groups[i];
    Region& region = program.regions[i];

    program.lrm_peak = std::max(program.lrm_peak, allocate_lrm(region, chip));
    RegionLabel label{{},
                      describe(plan.conditions, group, mapping, region),
                      std::string(graph.kernels[group.first].hand_written)};
    for (int64_t kernel = group.first; kernel <= group.last; ++kernel)
      append(label.nodes, graph.kernels[kernel].nodes);
    if (is_logged(Verbosity::decisions))
      log_mapping(plan.conditions, group, leading_name(workload.graph, label.nodes));
    program.labels.push_back(std::move(label));
  }
  assign_memory(plan.conditions, plan.placement, program);

  return program;
}

double count_events(const Program& program, const Parameters& chip) {
  const auto bursts = [&](const Stream& stream) {
    return stream.bytes.real() / std::max(burst_of(stream, chip).real(), 1.0);
  };
  double events = 0;
  for (const Region& region : program.regions) {
    events += real(region.loops.steps()) *
              real(count_of(region.loads) + count_of(region.stages) + count_of(region.stores));
    events += region.weights.real() * real(region.loops.tiles) / kMiB;
    for (const Stream& stream : region.streams) events += bursts(stream);
    for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
      for (const Transfer& transfer : *transfers) events += transfer.bytes.real() / kMiB;
    }
  }
  return (events * real(program.repeats) + bursts(program.weights)) * real(chip.cores);
}

}  // namespace npusim::gpnpu
