// The rules of a region's loads and stores.
#include <map>

#include "machines/gpnpu/program/verify/coverage_rules.hpp"

namespace npusim::gpnpu::coverage {
namespace {

/// How often the tiles along an axis load each position on average, with a halo at each cut.
double loadings_along(const AxisCut& cut, int64_t halo) {
  return 1 + real(cut.count - 1) * std::min(ratio(halo, cut.length()), 1.0);
}

double loadings_with(const Tiles& tiles, Reach reach) {
  const TileSet& main = tiles.main;
  if (tiles.halo == HaloSource::dma || main.layout == TileLayout::blocks) return 1;
  const double in_main =
      ratio(main.rows.length(), main.rows.size) * ratio(main.cols.length(), main.cols.size);
  return 1 +
         in_main *
             (loadings_along(main.rows, reach.rows) * loadings_along(main.cols, reach.cols) - 1);
}

/// The elements that one run of a core's region must move. One transfer may serve all readers of
/// an operator's results.
double elements_needed(const Site& site, const std::vector<Read>& reads) {
  const Region& region = site.region();
  const CoreShare& share = region.tiles.share;
  std::map<TensorId, double> by_source;
  for (const Read& read : reads) {
    const bool needs_all = share.axis == CoreShare::Axis::frames ||
                           (share.axis == CoreShare::Axis::channels && read.by_all_channels);
    const double needed = read.elements * (needs_all ? 1 : ratio(share.length(), share.size)) *
                          loadings_with(region.tiles, read.reach) *
                          real(read.by_all_channels ? region.loops.passes : 1);
    const Node* const source = site.job.graph.producer(read.tensor);
    double& most = by_source[source == nullptr ? read.tensor : source->outputs[0]];
    most = std::max(most, needed);
  }
  double sum = 0;
  for (const auto& [source, elements] : by_source) sum += elements;
  return sum * ratio(region.tiles.frames, region.branch.slices);
}

double elements_in(const std::vector<Transfer>& transfers) {
  double sum = 0;
  for (const Transfer& transfer : transfers) sum += elements_moved(transfer);
  return sum;
}

/// A resize reads whole rows, and hands the PEs only the elements under its filter.
double thinning_in(const Site& site) {
  const Graph& graph = site.job.graph;
  double most = 1;
  for (const NodeId id : site.label().nodes) {
    const Node& node = graph.node(id);
    if (node.is(Family::resize))
      most = std::max(
          most, ratio(graph.shape(node.inputs[0]).back(), graph.shape(node.outputs[0]).back()));
  }
  return most;
}

void check_edge(const Site& site, const Transfer& transfer, double thinning) {
  const Loops& loops = site.region().loops;
  const double rows = (transfer.edge.rows * real(loops.tiles - loops.leftover_tiles) +
                       transfer.leftover_edge.rows * real(loops.leftover_tiles)) *
                      real(loops.passes) * real(loops.per_tile(transfer.cadence));
  const double elements = transfer.bytes.real() / real(transfer.edge.element_bytes);
  // Each kind of tile moves a whole number of elements.
  site.require(elements <= rows * real(site.chip.cols) * thinning * (1 + 1e-9) + 2, "edge",
               "{} elements cross the edge in {} rows of {}", elements, rows, site.chip.cols);
}

}  // namespace

void check_transfers(const Site& site, const Demands& demands) {
  const Region& region = site.region();
  for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
    for (const Transfer& transfer : *transfers)
      site.require(transfer.stage >= 0 && transfer.stage < count_of(region.stages), "stages",
                   "a transfer belongs to stage {} of {}", transfer.stage, region.stages.size());
  }
  constexpr double rounding = 1 - 1e-9;
  const double loaded = elements_in(region.loads) + elements_in(region.broadcasts);
  const double to_load = elements_needed(site, demands.loads);
  site.require(loaded >= to_load * rounding, "inputs",
               "it loads at most {:.0f} elements, and its tiles need {:.0f} with their halos",
               loaded, to_load);
  const double stored = elements_in(region.stores);
  const double to_store = elements_needed(site, demands.stores);
  site.require(stored >= to_store * rounding, "stores",
               "it stores at most {:.0f} elements, and {:.0f} are read later", stored, to_store);
  const double thinning = thinning_in(site);
  for (const Transfer& load : region.loads) check_edge(site, load, thinning);
  for (const Transfer& store : region.stores) check_edge(site, store, 1);
}

}  // namespace npusim::gpnpu::coverage
