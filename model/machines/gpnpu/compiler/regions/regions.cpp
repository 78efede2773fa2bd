// The one way into the kinds of region. A kind has a file of its own, with one RegionBuilder.
#include "machines/gpnpu/compiler/regions/attention_region.hpp"
#include "machines/gpnpu/compiler/regions/recurrent_region.hpp"
#include "machines/gpnpu/compiler/regions/stationary_region.hpp"
#include "machines/gpnpu/compiler/regions/tiled_region.hpp"

namespace npusim::gpnpu {
namespace {

/// Gives a region its loops, transfers and stages, and says what its chunks cut. False where the
/// mapping is impossible.
using RegionBuilder = bool (*)(const Conditions&, const Group&, const Mapping&, Region&);

RegionBuilder builder_for(const Kernel& lead) {
  if (lead.form == Kernel::Form::attention) return build_attention_region;
  if (lead.form == Kernel::Form::stationary) return build_stationary_region;
  return lead.form == Kernel::Form::recurrent ? build_recurrent_region : build_tiled_region;
}

HaloSource halo_source_of(TapRoute window) {
  if (window == TapRoute::mesh) return HaloSource::border;
  return window == TapRoute::border_in_steps ? HaloSource::border_in_steps : HaloSource::dma;
}

}  // namespace

std::vector<Choice> listed_choices(const Conditions& conditions, const Group& group,
                                   Region& scratch) {
  const bool recurs = conditions.graph.kernels[group.first].form == Kernel::Form::recurrent;
  return (recurs ? recurrent_choices : stationary_choices)(conditions, group, scratch);
}

Mapping leanest_listed_mapping(const Conditions& conditions, const Group& group) {
  const bool recurs = conditions.graph.kernels[group.first].form == Kernel::Form::recurrent;
  return (recurs ? leanest_recurrent_mapping : leanest_stationary_mapping)(conditions, group);
}

bool build_region(const Conditions& conditions, const Group& group, const Mapping& mapping,
                  Region& region) {
  const Kernel& lead = conditions.graph.kernels[group.first];
  Tiles& tiles = region.tiles;
  tiles.frames = conditions.frames;
  tiles.images = lead.grid.images;
  tiles.height = lead.grid.height;
  tiles.width = lead.grid.width;
  tiles.share = {};
  tiles.main = mapping.tiling.coordinates();
  tiles.leftover.reset();
  if (mapping.leftover) tiles.leftover = mapping.leftover->coordinates();
  tiles.halo = halo_source_of(mapping.window);
  return builder_for(lead)(conditions, group, mapping, region);
}

}  // namespace npusim::gpnpu
