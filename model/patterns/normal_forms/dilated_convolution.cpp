// TensorFlow spells a dilation of d as d interleaved images, which it moves to the batch and back.
#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "graph/geometry.hpp"
#include "patterns/normal_forms/element_order.hpp"
#include "patterns/normal_forms/normalize.hpp"

namespace npusim {
namespace {

constexpr size_t kLongestChain = 12;

/// The input of a convolution as the interleaved images of a whole map.
struct Interleaving {
  TensorId source = 0;  ///< Holds the whole map.
  Axes source_axes;     ///< For each axis of the map the source's, or -1 where its size is 1.
  Shape map;            ///< With its channels first.
  Shape dilations;      ///< For each axis of the map, 1 for the batch and the channels.
  ElementOrder images;  ///< The loops along the convolution's batch, over the source.
};

int64_t stride_of(const Shape& shape, int64_t axis) {
  return span_of(shape, axis + 1, count_of(shape));
}

/// The axis of `shape` that ends where `loop` does, or -1.
int64_t axis_ending_with(const Shape& shape, const Loop& loop) {
  for (int64_t axis = 0; axis < count_of(shape); ++axis) {
    const int64_t stride = stride_of(shape, axis);
    if (stride <= loop.stride && stride * shape[axis] == loop.stride * loop.count) return axis;
  }
  return -1;
}

std::optional<Interleaving> interleaving_by(const Graph& graph,
                                            const std::vector<const Node*>& chain) {
  const Shape& source = graph.shape(chain[0]->inputs[0]);
  const Shape& input = graph.shape(chain.back()->outputs[0]);
  const auto order = order_after(graph, chain);
  const auto axes = order ? along_axes(*order, input) : std::nullopt;
  if (!axes) return std::nullopt;
  Interleaving found{chain[0]->inputs[0], Axes(input.size(), -1), Shape(input.size(), 1),
                     Shape(input.size(), 1), axes->at(0)};
  for (size_t axis = 1; axis < input.size(); ++axis) {
    if (input[axis] == 1) continue;
    const int64_t own =
        axes->at(axis).size() == 1 ? axis_ending_with(source, axes->at(axis)[0]) : -1;
    if (own < 0) return std::nullopt;
    found.source_axes[axis] = own;
    found.map[axis] = source[own];
    found.dilations[axis] = source[own] / input[axis];
  }
  for (int64_t axis = 0; axis < count_of(source); ++axis) {
    if (source[axis] == 1 || contains(found.source_axes, axis)) continue;
    if (found.source_axes[0] >= 0) return std::nullopt;
    found.source_axes[0] = axis;
    found.map[0] = source[axis];
  }
  if (found.dilations[1] > 1 || product(found.dilations) == 1) return std::nullopt;
  return found;
}

std::optional<Interleaving> interleaving_before(const Graph& graph, const Node& convolution) {
  std::vector<const Node*> chain;
  const auto before = [&] {
    return graph.producer((chain.empty() ? &convolution : chain[0])->inputs[0]);
  };
  const auto can_grow = [&] {
    return before() != nullptr && reorders(*before()) &&
           before()->block.number == convolution.block.number && chain.size() < kLongestChain;
  };
  std::optional<Interleaving> nearest;
  while (!nearest && can_grow()) {
    chain.insert(chain.begin(), before());
    nearest = interleaving_by(graph, chain);
  }
  while (nearest && can_grow() && before()->is("Transpose")) chain.insert(chain.begin(), before());
  // Transposes that follow another such convolution's way back are left to that one.
  return nearest && !can_grow() ? interleaving_by(graph, chain) : nearest;
}

/// The order in which the convolution gives the elements of `whole`, the dilated one's result.
std::optional<ElementOrder> order_of_result(const Graph& graph, const Interleaving& images,
                                            const Shape& whole) {
  const Shape& source = graph.shape(images.source);
  std::vector<ElementOrder> axes(1);
  for (Loop loop : images.images) {
    // A loop may run over several axes of the source. Its outermost part is split off each time.
    while (loop.count > 1) {
      int64_t own = 0;
      while (stride_of(source, own) >= loop.count * loop.stride) ++own;
      const int64_t own_stride = stride_of(source, own);
      const int64_t stride = std::max(loop.stride, own_stride);
      const int64_t inner = stride / loop.stride;
      if (stride % own_stride != 0 || stride % loop.stride != 0 || loop.count % inner != 0)
        return std::nullopt;
      const auto axis = std::find(images.source_axes.begin(), images.source_axes.end(), own) -
                        images.source_axes.begin();
      axes[0].push_back({loop.count / inner, stride / own_stride * stride_of(whole, axis)});
      loop.count = inner;
    }
  }
  for (int64_t axis = 1; axis < count_of(whole); ++axis) {
    const int64_t dilation = images.dilations[axis];
    axes.push_back({{whole[axis] / dilation, dilation * stride_of(whole, axis)}});
  }
  return joined(axes);
}

bool has_plain_window(const Graph& graph, const Node& convolution) {
  return all_of(window_of(graph.signature(convolution)).axes, [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1 && axis.output == axis.input - axis.kernel + 1;
  });
}

/// The whole spelling, and what takes its place.
struct Dilated {
  std::vector<const Node*> layers;  ///< The convolution, and what follows it channel by channel.
  Interleaving images;
  Shape pads;                ///< Before each axis of the map, then after each.
  Shape whole;               ///< The dilated convolution's result.
  Transposition to_the_end;  ///< From that result to the spelling's.
  const Node* last = nullptr;
};

/// Follows the nodes after the layers until they give the whole map again, and while it stays
/// whole.
void find_way_back(const Graph& graph, Dilated& found) {
  std::optional<ElementOrder> order = order_of_result(graph, found.images, found.whole);
  const Node* node = found.layers.back();
  for (size_t step = 0; order && step < kLongestChain; ++step) {
    node = graph.sole_consumer(node->outputs[0]);
    if (node == nullptr || !reorders(*node) || node->block.number != found.layers[0]->block.number)
      return;
    order = after(graph, *node, *order);
    const auto back =
        order ? transposing_into(*order, graph.shape(node->outputs[0])) : std::nullopt;
    if (back && without_ones(back->shape) == without_ones(found.whole)) {
      found.to_the_end = *back;
      found.last = node;
    } else if (found.last != nullptr) {
      return;
    }
  }
}

/// Makes a Pad of zeros before the images the convolution's own padding.
void take_in_padding(const Graph& graph, Dilated& found) {
  const size_t rank = found.whole.size();
  found.pads.assign(2 * rank, 0);
  const Node* pad = graph.producer(found.images.source);
  if (pad == nullptr || !pad->is("Pad") || pad->attributes.number("value", 0) != 0 ||
      pad->attributes.choice("mode", {"constant", "reflect", "edge", "wrap"}) != "constant")
    return;
  Shape others = padding_of(graph.signature(*pad));
  Shape pads = found.pads;
  for (size_t axis = 2; axis < rank; ++axis) {
    const int64_t own = found.images.source_axes[axis];
    if (own < 0) continue;
    pads[axis] = std::exchange(others[own], 0);
    pads[axis + rank] = std::exchange(others[own + others.size() / 2], 0);
  }
  if (any_of(others, [](int64_t amount) { return amount != 0; }) ||
      any_of(pads, [](int64_t amount) { return amount < 0; }))
    return;
  found.pads = pads;
  found.images.source = pad->inputs[0];
  for (size_t axis = 2; axis < rank; ++axis)
    found.images.map[axis] -= pads[axis] + pads[axis + rank];
}

/// The map is padded to a multiple of the dilation, and a Slice crops that off again. Less padding
/// does the same.
void take_in_crop(const Graph& graph, Dilated& found) {
  const Node* crop = graph.sole_consumer(found.last->outputs[0]);
  if (crop == nullptr || !crop->is("Slice")) return;
  const size_t rank = found.whole.size();
  const Shape& uncropped = found.to_the_end.shape;
  const std::vector<SliceAxis> cuts = slice_of(graph.signature(*crop));
  Dilated cropped = found;
  for (size_t i = 0; i < cuts.size(); ++i) {
    const int64_t own = found.to_the_end.permutation[i];
    const int64_t lost = uncropped[own] - cuts[i].size;
    if (cuts[i].step != 1) return;
    if (lost == 0) continue;
    const int64_t axis = axis_ending_with(found.whole, {uncropped[own], stride_of(uncropped, own)});
    if (axis < 2 || found.whole[axis] != uncropped[own]) return;
    cropped.pads[axis] -= cuts[i].start;
    cropped.pads[axis + rank] -= lost - cuts[i].start;
    cropped.to_the_end.shape[own] -= lost;
  }
  cropped.last = crop;
  if (all_of(cropped.pads, [](int64_t amount) { return amount >= 0; })) found = cropped;
}

std::optional<Dilated> dilated_from(const Graph& graph, const Node& convolution) {
  if (graph.shape(convolution.inputs[0])[0] == 1 || !has_plain_window(graph, convolution) ||
      graph.variable_inputs(convolution) != std::vector{convolution.inputs[0]})
    return std::nullopt;
  std::optional<Interleaving> images = interleaving_before(graph, convolution);
  if (!images) return std::nullopt;
  Dilated found{{&convolution}, std::move(*images), {}, graph.shape(convolution.outputs[0]), {}};
  found.whole[0] = found.images.map[0];
  for (size_t axis = 2; axis < found.whole.size(); ++axis)
    found.whole[axis] *= found.images.dilations[axis];
  // A convolution of one dimension drops its axis of size 1 before its bias.
  const auto only_drops_axes = [&](const Node& node) {
    const Shape& from = graph.shape(node.inputs[0]);
    const Shape& to = graph.shape(node.outputs[0]);
    return node.is(Family::reshape) && without_ones(from) == without_ones(to) && to.size() > 2 &&
           from[0] == to[0] && from[1] == to[1];
  };
  for (const Node* next = graph.sole_consumer(convolution.outputs[0]);
       next != nullptr && (works_by_channel(graph, *next) || only_drops_axes(*next));
       next = graph.sole_consumer(next->outputs[0])) {
    if (!next->is(Family::reshape)) found.layers.push_back(next);
  }
  find_way_back(graph, found);
  if (found.last == nullptr) return std::nullopt;
  take_in_padding(graph, found);
  take_in_crop(graph, found);
  return found;
}

TensorId emit_dilated(Emitter& emit, const Dilated& found) {
  const Interleaving& images = found.images;
  const Shape& source = emit.old.shape(images.source);
  std::vector<ElementOrder> axes;
  for (const int64_t own : images.source_axes) {
    if (own >= 0) axes.push_back({{source[own], stride_of(source, own)}});
  }
  const std::string& name = found.layers[0]->name;
  TensorId map =
      emit_transposition(emit, emit.carried(images.source),
                         transposing_source(joined(axes), source).value_or(Transposition{}),
                         images.map, name + "/Transpose");
  for (const Node* layer : found.layers) {
    Node node = *layer;
    const bool has_other_axes = emit.old.shape(layer->outputs[0]).size() != found.whole.size();
    for (TensorId& input : node.inputs) {
      const Tensor& tensor = emit.old.tensor(input);
      input = tensor.is_constant() ? emit.carried(input) : map;
      if (has_other_axes && tensor.is_constant() && tensor.type.elements() > 1 &&
          node.is(Family::elementwise))
        input = emit.reshape(input, per_channel(found.whole));
    }
    if (layer == found.layers[0]) {
      const auto middle = found.pads.begin() + count_of(found.whole);
      Shape pads(found.pads.begin() + 2, middle);
      pads.insert(pads.end(), middle + 2, found.pads.end());
      node.attributes.erase("auto_pad");
      node.attributes.set({"pads", pads});
      node.attributes.set(
          {"dilations", Shape(images.dilations.begin() + 2, images.dilations.end())});
    }
    map = emit.add(std::move(node));
  }
  return emit_transposition(emit, map, found.to_the_end, emit.old.shape(found.last->outputs[0]),
                            found.last->name);
}

}  // namespace

Rewrite as_dilated_convolution(const Graph& graph, const Node& node) {
  if (!reorders(node) && !node.is("Slice")) return nullptr;
  const Node* first = &node;
  for (size_t step = 0; !first->is("Conv"); ++step) {
    const std::vector<TensorId> maps = graph.variable_inputs(*first);
    first = maps.size() == 1 && step < 2 * kLongestChain ? graph.producer(maps[0]) : nullptr;
    if (first == nullptr || multiplies(*first) != first->is("Conv")) return nullptr;
  }
  std::optional<Dilated> found = dilated_from(graph, *first);
  if (!found || found->last != &node) return nullptr;
  return
      [found = std::move(*found)](Emitter& emit) { return std::vector{emit_dilated(emit, found)}; };
}

}  // namespace npusim
