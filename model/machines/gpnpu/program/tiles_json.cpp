#include "machines/gpnpu/program/tiles_json.hpp"

#include <array>

namespace npusim::gpnpu {
namespace {

/// In the order of their enumerations.
constexpr std::array kLayoutNames{"maps", "list", "patches", "blocks", "recurrence"};
constexpr std::array kShareAxisNames{"none", "frames", "images", "rows", "channels"};
constexpr std::array kHaloSourceNames{"border", "border_in_steps", "dma"};
constexpr std::array kChunkAxisNames{"inputs", "outputs", "keys", "time", "items"};

nlohmann::ordered_json axis_cut_json(const AxisCut& cut) {
  return {{"count", cut.count}, {"origin", cut.origin()},   {"extent", cut.extent()},
          {"step", cut.step()}, {"shorter", cut.shorter()}, {"begin", cut.begin},
          {"end", cut.end}};
}

nlohmann::ordered_json tile_set_json(const TileSet& set) {
  nlohmann::ordered_json json{{"layout", kLayoutNames[static_cast<size_t>(set.layout)]},
                              {"count", set.count()},
                              {"batch", axis_cut_json(set.batch)},
                              {"rows", axis_cut_json(set.rows)},
                              {"cols", axis_cut_json(set.cols)},
                              {"partitions", set.partitions},
                              {"partition", {set.partition_rows, set.partition_cols}},
                              {"patch", {set.patch_rows, set.patch_cols}}};
  if (set.layout == TileLayout::blocks)
    json["lanes"] = {{"block_width", set.lanes.block_width},
                     {"width", set.lanes.width},
                     {"per_partition", set.lanes.per_partition},
                     {"blocks", set.lanes.blocks}};
  return json;
}

/// Each kernel's output channels. Those of one step lie side by side in the partitions.
nlohmann::ordered_json channels_json(const Region& region) {
  const TileSet& set = region.tiles.main;
  nlohmann::ordered_json json = nlohmann::ordered_json::array();
  for (const Stage& stage : region.stages) {
    if (stage.channels == 0) continue;
    const int64_t extent = ceil_to_int(stage.outputs) / set.pixels_per_pe();
    json.push_back(
        {{"size", stage.channels}, {"extent", extent}, {"step", extent * set.partitions}});
  }
  return json;
}

}  // namespace

nlohmann::ordered_json tiles_json(const Region& region) {
  if (region.is_idle()) return nlohmann::ordered_json::object();
  const Tiles& tiles = region.tiles;
  nlohmann::ordered_json json{{"frames", tiles.frames},
                              {"positions", {tiles.images, tiles.height, tiles.width}},
                              {"slices", region.branch.slices},
                              {"passes", region.loops.passes},
                              {"count", region.loops.tiles},
                              {"chunks", region.loops.chunks},
                              {"chunks_cut", kChunkAxisNames[static_cast<size_t>(tiles.chunks)]},
                              {"halo", kHaloSourceNames[static_cast<size_t>(tiles.halo)]},
                              {"main", tile_set_json(tiles.main)}};
  if (tiles.leftover) json["leftover"] = tile_set_json(*tiles.leftover);
  if (tiles.chunks == ChunkAxis::keys) {
    json["heads"] = tiles.heads;
    json["keys_per_chunk"] = tiles.keys_per_chunk;
  } else if (tiles.chunks == ChunkAxis::items) {
    json["heads"] = tiles.heads;
    json["items_per_chunk"] = tiles.items_per_chunk;
  } else if (tiles.main.layout != TileLayout::recurrence) {
    json["channels"] = channels_json(region);
  }
  if (const CoreShare& share = tiles.share; share.axis != CoreShare::Axis::none)
    json["share"] = {{"axis", kShareAxisNames[static_cast<size_t>(share.axis)]},
                     {"size", share.size},
                     {"origin", share.begin},
                     {"extent", share.length()}};
  return json;
}

}  // namespace npusim::gpnpu
