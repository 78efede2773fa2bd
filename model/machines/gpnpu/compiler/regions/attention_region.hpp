#pragma once

#include "machines/gpnpu/compiler/ir/mapping.hpp"
#include "patterns/patterns.hpp"

namespace npusim::gpnpu {

/// Attention with a query on each PE. Partitions and passes share out the heads. Chunks share out
/// the keys, and so do partitions beyond one for each head.
bool build_attention_region(const Conditions& conditions, const Group& group,
                            const Mapping& mapping, Region& region);

std::vector<int64_t> attention_partitions(const Conditions& conditions, const Kernel& kernel);

/// On the mesh, a partition holds at most one key on each of its PEs.
int64_t fewest_key_chunks(const Conditions& conditions, const Kernel& kernel, int64_t partitions);

AttentionShape attention_shape(const Pattern& attention);
/// Whether the LRM has room for the hand-written kernel. If not, the operators run one by one.
bool attention_fits(const Pattern& attention, Precision precision, const Parameters& chip);
/// The bytes of caches that no attention reads, as they are not yet filled.
Bytes unread_state(const Graph& graph, const Parameters& chip);

}  // namespace npusim::gpnpu
