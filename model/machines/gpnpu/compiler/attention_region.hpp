#pragma once

#include "machines/gpnpu/compiler/mapping.hpp"

namespace npusim::gpnpu {

/// Attention with a query on each PE. Partitions and passes share out the heads. Chunks share out
/// the keys, and so do partitions beyond one for each head.
bool build_attention_region(const Conditions& conditions, const Group& group,
                            const Mapping& mapping, Region& region);

std::vector<int64_t> attention_partitions(const Conditions& conditions, const Kernel& kernel);

/// On the mesh, a partition holds at most one key on each of its PEs.
int64_t fewest_key_chunks(const Conditions& conditions, const Kernel& kernel, int64_t partitions);

/// Enough LRM for attention with one key at a time.
Bytes least_attention_lrm(const AttentionShape& shape, Precision precision, int64_t masks,
                          const Parameters& chip);

}  // namespace npusim::gpnpu
