#pragma once

#include "machines/gpnpu/compiler/mapping.hpp"

namespace npusim::gpnpu {

/// Attention with a query on each PE. Partitions and passes share out the heads, and chunks the
/// keys.
bool build_attention_region(const Setting& setting, const Group& group, const Mapping& mapping,
                            Region& region);

/// Enough LRM for that with one key at a time.
Bytes least_attention_lrm(const AttentionShape& shape, Precision precision, int64_t masks);

}  // namespace npusim::gpnpu
