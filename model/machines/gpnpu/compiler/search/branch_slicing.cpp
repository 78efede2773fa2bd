#include "machines/gpnpu/compiler/search/branch_slicing.hpp"

#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "machines/gpnpu/compiler/cost/thresholds.hpp"
#include "machines/gpnpu/compiler/ir/group.hpp"

namespace npusim::gpnpu {
namespace {

int64_t samples_of(const Kernel& kernel, const Graph& source) {
  if (kernel.owners.empty() || kernel.has_heads()) return 1;
  const int64_t samples = independent_samples(source, source.node(kernel.owners[0]));
  const auto agrees = [&](NodeId id) {
    return source.node(id).turn == 0 && independent_samples(source, source.node(id)) == samples;
  };
  const int64_t spread = kernel.grid.is_list() ? kernel.grid.width : kernel.grid.images;
  return spread % samples == 0 && all_of(kernel.owners, agrees) && all_of(kernel.nodes, agrees)
             ? samples
             : 1;
}

int64_t first_user(const Piece& piece) {
  return piece.producer != kNoKernel ? piece.producer : piece.first_reader;
}
int64_t last_user(const Piece& piece) { return std::max(piece.producer, piece.last_reader); }
bool wants_ocm(const Piece& piece) {
  return first_user(piece) != kNoKernel &&
         (piece.home == Piece::Home::on_chip || piece.home == Piece::Home::input);
}

/// Kernels `first` to `last`, both included.
struct Branch {
  int64_t first;
  int64_t last;

  bool holds(int64_t kernel) const { return first <= kernel && kernel <= last; }
  bool holds(const Piece& piece) const {
    return holds(first_user(piece)) && holds(last_user(piece));
  }
};

/// For each kernel, the bytes of the pieces that `counts` and that are live while it runs.
template <typename Counts>
std::vector<Bytes> live_bytes(const KernelGraph& graph, Counts counts) {
  std::vector<Bytes> live(graph.kernels.size() + 1);
  for (const Piece& piece : graph.pieces) {
    if (!wants_ocm(piece) || !counts(piece)) continue;
    live[first_user(piece)] += piece.bytes();
    live[last_user(piece) + 1] -= piece.bytes();
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  return live;
}

/// The fewest equal slices whose own tensors fit beside those that outlive the branch.
int64_t slices_for(const KernelGraph& graph, Branch branch, int64_t samples, Bytes room) {
  Bytes outliving;
  for (const Piece& piece : graph.pieces) {
    if (wants_ocm(piece) && !branch.holds(piece) && first_user(piece) <= branch.last &&
        last_user(piece) >= branch.first)
      outliving += piece.bytes();
  }
  const std::vector<Bytes> own =
      live_bytes(graph, [&](const Piece& piece) { return branch.holds(piece); });
  const Bytes peak = *std::max_element(own.begin(), own.end());
  // What outlives the branch crosses DDR once at most, so it gives way first.
  const Bytes left = std::max(room - outliving, room / thresholds::kBranchRoomDivisor);
  int64_t slices = 2;
  while (slices < samples && (samples % slices != 0 || peak / slices > left)) ++slices;
  return slices;
}

void slice(KernelGraph& graph, Branch branch, int64_t slices) {
  for (int64_t index = branch.first; index <= branch.last; ++index) {
    Kernel& kernel = graph.kernels[index];
    kernel.branch = {branch.first, slices};
    (kernel.grid.is_list() ? kernel.grid.width : kernel.grid.images) /= slices;
    for (Operand& operand : kernel.operands) {
      for (Part& part : operand.parts) part.elements /= real(slices);
    }
  }
  for (Piece& piece : graph.pieces) {
    if (piece.home == Piece::Home::constant || !branch.holds(first_user(piece))) continue;
    if (branch.holds(piece)) {
      piece.elements = ceil_div(piece.elements, slices);
    } else {
      piece.slices = slices;
    }
  }
}

}  // namespace

std::optional<KernelGraph> with_sliced_branches(const KernelGraph& kernels, const Graph& source,
                                                Bytes room) {
  const std::vector<int64_t> samples =
      mapped(kernels.kernels, [&](const Kernel& kernel) { return samples_of(kernel, source); });
  const std::vector<Bytes> live = live_bytes(kernels, [](const Piece&) { return true; });
  std::optional<KernelGraph> sliced;
  for (int64_t first = 0; first < count_of(samples); ++first) {
    if (samples[first] == 1 || live[first] <= room) continue;
    // The branch ends with the last kernel that overflows, and any without weights that could fuse
    // with it. Later kernels stay unsliced, so they read their weights once for all samples.
    Branch branch{first, first};
    for (int64_t next = first; next < count_of(samples) && samples[next] == samples[first];
         ++next) {
      const bool follows = next == branch.last + 1 && kernels.kernels[next].weights.zero() &&
                           obstacle_to_joining(kernels, branch.last, next) == Obstacle::none;
      if (live[next] > room || follows) branch.last = next;
    }
    if (branch.last > first) {
      if (!sliced) sliced = kernels;
      slice(*sliced, branch, slices_for(kernels, branch, samples[first], room));
    }
    first = branch.last;
  }
  return sliced;
}

}  // namespace npusim::gpnpu
