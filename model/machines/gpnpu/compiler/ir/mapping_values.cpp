#include "machines/gpnpu/compiler/ir/mapping_values.hpp"

namespace npusim::gpnpu {

// The words of kMappingKeys come in the order of these enumerations.
static_assert(static_cast<int>(Split::Axis::channels) == 4 &&
              static_cast<int>(Packing::patches) == 3 &&
              static_cast<int>(TapRoute::taps_by_dma) == 3);

MappingValues spatial_values(const Mapping& mapping) {
  const Tiling& tiling = mapping.tiling;
  const std::optional<Tiling>& leftover = mapping.leftover;
  MappingValues values;
  values[MappingKey::packing] = static_cast<int64_t>(mapping.packing);
  values[MappingKey::window] = static_cast<int64_t>(mapping.window);
  values[MappingKey::partitions] = tiling.partitions;
  values[MappingKey::tiles] = tiling.tiles;
  values[MappingKey::partition_rows] = tiling.partition_rows;
  values[MappingKey::partition_cols] = tiling.partition_cols;
  values[MappingKey::patch_rows] = tiling.patch_rows;
  values[MappingKey::patch_cols] = tiling.patch_cols;
  values[MappingKey::leftover_tiles] = leftover ? leftover->tiles : 0;
  values[MappingKey::leftover_partitions] = leftover ? leftover->partitions : 0;
  values[MappingKey::leftover_rows] = leftover ? leftover->partition_rows : 0;
  values[MappingKey::leftover_cols] = leftover ? leftover->partition_cols : 0;
  return values;
}

MappingValues values_of(const Mapping& mapping) {
  MappingValues values = spatial_values(mapping);
  values[MappingKey::passes] = mapping.passes;
  values[MappingKey::chunks] = mapping.chunks;
  values[MappingKey::chunks_cut] = mapping.chunks_cut_input ? 1 : 0;
  values[MappingKey::load_buffers] = mapping.buffering.loads;
  values[MappingKey::store_buffers] = mapping.buffering.stores;
  values[MappingKey::kept_weights] = mapping.kept_weights.count();
  return values;
}

MappingValues values_of(const Split& split) {
  MappingValues values;
  values[MappingKey::split] = static_cast<int64_t>(split.axis);
  values[MappingKey::cores] = split.ways;
  return values;
}

MappingValues defining_values(const Mapping& mapping, const Split& split, const Kernel& lead,
                              const Parameters& chip) {
  using Key = MappingKey;
  MappingValues values = values_of(mapping);
  const auto keep_only_if = [&](bool matters, std::initializer_list<Key> keys) {
    for (const Key key : keys) {
      if (!matters) values[key].reset();
    }
  };
  const bool recurs = lead.form == Kernel::Form::recurrent;
  const bool in_patches = mapping.packing == Packing::patches;
  const bool in_blocks = mapping.packing == Packing::blocks;
  keep_only_if(!recurs && !lead.has_heads(), {Key::packing, Key::window});
  keep_only_if(recurs || in_blocks || in_patches, {Key::partition_rows, Key::partition_cols});
  keep_only_if(recurs || in_patches, {Key::patch_rows, Key::patch_cols});
  keep_only_if(in_blocks || mapping.packing == Packing::flat, {Key::leftover_tiles});
  keep_only_if(mapping.leftover.has_value(), {Key::leftover_partitions});
  keep_only_if(mapping.leftover && in_blocks, {Key::leftover_rows, Key::leftover_cols});
  keep_only_if(recurs || (mapping.chunks > 1 && lead.form != Kernel::Form::stationary),
               {Key::chunks_cut});
  keep_only_if(recurs, {Key::kept_weights});
  if (chip.cores_of_a_batch() > 1) {
    for (const Key key : {Key::split, Key::cores}) values[key] = values_of(split)[key];
  }
  return values;
}

}  // namespace npusim::gpnpu
