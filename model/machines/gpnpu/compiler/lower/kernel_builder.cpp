#include "machines/gpnpu/compiler/lower/kernel_builder.hpp"

#include "core/containers.hpp"
#include "graph/state.hpp"

namespace npusim::gpnpu {
namespace {

/// Whether elements of this type take a kernel's precision. Flags and indices keep their own.
bool follows_precision(DataType data) {
  return data != DataType::boolean && (is_float(data) || bits_of(data) < 32);
}

/// Float32 has none: a region converts it as it arrives.
std::optional<Precision> format_of_input(const Tensor& input) {
  const DataType data = input.type.data;
  if (input.is_constant() || input.is_private() || !follows_precision(data) || bits_of(data) > 16)
    return std::nullopt;
  if (bits_of(data) < 16) return Precision::int8;
  return is_float(data) ? Precision::fp16 : Precision::int16;
}

/// An operator that gives flags or indices works on its operands as they are.
bool converts_operands(const Graph& graph, const Node& node) {
  return follows_precision(graph.tensor(node.outputs[0]).type.data) &&
         !states_its_whole_cost(graph, node);
}

/// Shares out work for the whole kernel among its elements.
void add_spread(Kernel& kernel, const Instructions& work) {
  const bool by_input = kernel.form == Kernel::Form::depth_reduction;
  const int64_t depth = by_input ? kernel.operands[0].depth : kernel.depth;
  (by_input ? kernel.per_input : kernel.per_output)
      .add(work, 1 / (real(kernel.grid.positions()) * real(depth)));
}

bool have_one_format(Precision a, Precision b) {
  return activation_bytes(a) == activation_bytes(b) && is_float(a) == is_float(b);
}

}  // namespace

bool states_its_whole_cost(const Graph& graph, const Node& node) {
  return node.is(Family::custom) && (graph.kernel_cost(node).is_measured ||
                                     !is_float(graph.tensor(node.outputs[0]).type.data));
}

void KernelBuilder::begin(std::vector<NodeId> nodes, Precision precision) {
  nodes_ = std::move(nodes);
  nodes_placed_ = false;
  precision_ = precision;
  converted_.clear();
}

void KernelBuilder::end() {
  if (nodes_placed_) return;
  append(result_.absorbed, nodes_);
  append(carried_nodes_, nodes_);
}

void KernelBuilder::join(Kernel& kernel) {
  append(kernel.nodes, std::exchange(carried_nodes_, {}));
  if (!nodes_placed_) append(kernel.nodes, nodes_);
  nodes_placed_ = true;
}

void KernelBuilder::add_epilogue(Kernel& kernel, const Instructions& per_output) {
  kernel.per_output.add(per_output);
  kernel.epilogues.push_back({nodes_, per_output});
}

int64_t KernelBuilder::element_bytes(TensorId tensor) const {
  const DataType data = graph.tensor(tensor).type.data;
  if (follows_precision(data)) return activation_bytes(precision_);
  return data == DataType::boolean ? 1 : kWordBytes;
}

int64_t KernelBuilder::external_bytes(TensorId tensor) const {
  if (graph.tensor(tensor).is_private()) return private_bytes(graph.tensor(tensor), precision_);
  const DataType data = graph.tensor(tensor).type.data;
  return ceil_div(data == DataType::f32 ? chip.io_bits : bits_of(data), 8);
}

bool KernelBuilder::is_kept(TensorId tensor) const {
  const Tensor& source = graph.tensor(tensor);
  if (source.is_state)
    return is_recurrent_state(graph, tensor) ? chip.kept.holds_recurrent_state
                                             : chip.kept.holds_caches;
  return source.is_handed_on &&
         Bytes(source.type.elements()) * external_bytes(tensor) <= chip.kept.largest_handed_on;
}

View KernelBuilder::add_value(const Piece& whole, int64_t depth) {
  values_.push_back({whole, depth, {0, depth}, 0});
  return {{{count_of(values_) - 1, 0, depth, real(whole.elements)}}, std::nullopt, false};
}

int64_t KernelBuilder::last_axis_of(TensorId tensor) const {
  const Shape& shape = graph.shape(tensor);
  const auto last =
      std::find_if(shape.rbegin(), shape.rend(), [](int64_t size) { return size > 1; });
  return last == shape.rend() ? 1 : *last;
}

const View& KernelBuilder::view(TensorId tensor) {
  if (!views_[tensor].slices.empty()) return views_[tensor];
  const Tensor& source = graph.tensor(tensor);
  Piece piece;
  piece.home = source.is_constant() ? Piece::Home::constant : Piece::Home::input;
  piece.elements = source.type.elements();
  piece.last_axis = last_axis_of(tensor);
  piece.element_bytes = source.is_constant() ? element_bytes(tensor) : external_bytes(tensor);
  piece.float_input =
      !source.is_constant() && !source.is_private() && source.type.data == DataType::f32;
  piece.is_state = source.is_state;
  piece.is_kept = is_kept(tensor);
  piece.external = tensor;
  views_[tensor] = add_value(piece, 1);
  values_.back().format = format_of_input(source);
  return views_[tensor];
}

const Kernel* KernelBuilder::producer(const Slice& slice) const {
  const int64_t index = values_[slice.value].whole.producer;
  return index == kNoKernel ? nullptr : &result_.kernels[index];
}

bool KernelBuilder::owns(TensorId tensor) {
  const Tensor& source = graph.tensor(tensor);
  return view(tensor).sole && !source.is_output &&
         all_of(source.consumers, [&](NodeId node) { return contains(nodes_, node); });
}

Kernel* KernelBuilder::extendable(TensorId tensor) {
  if (!owns(tensor) || !chip.fusion) return nullptr;
  Kernel& kernel = result_.kernels[age_of(tensor)];
  // The DMA rearranges such a result as it stores it, so each element is still finished in a PE.
  const bool is_scattered = kernel.form == Kernel::Form::dense && !kernel.result_in_place;
  return kernel.precision == precision_ && (view(tensor).layout || is_scattered) ? &kernel
                                                                                 : nullptr;
}

int64_t KernelBuilder::age_of(TensorId tensor) {
  int64_t age = kNoKernel;
  for (const Slice& slice : view(tensor).slices)
    age = std::max(age, values_[slice.value].whole.producer);
  return age;
}

Layout KernelBuilder::natural_layout(TensorId tensor) {
  const std::optional<Layout>& layout = view(tensor).layout;
  return layout ? *layout : wanted_layout(graph, tensor);
}

Grid KernelBuilder::grid_of(TensorId tensor, Layout layout) {
  if (view(tensor).layout == layout) return result_.kernels[age_of(tensor)].grid;
  return Grid::list(positions_of(graph.shape(tensor), layout));
}

Kernel KernelBuilder::kernel(Kernel::Form form, Grid grid, int64_t depth) const {
  Kernel kernel;
  kernel.form = form;
  kernel.precision = precision_;
  kernel.grid = grid;
  kernel.depth = depth;
  kernel.result_in_place = form != Kernel::Form::position_reduction && !kernel.has_heads() &&
                           form != Kernel::Form::recurrent;
  return kernel;
}

Reading KernelBuilder::read(TensorId tensor, Layout layout, int64_t groups) {
  Reading reading{{}, view(tensor)};
  reading.operand.depth = depth_of(graph.shape(tensor), layout);
  reading.operand.groups = groups == 0 ? reading.operand.depth : groups;
  reading.operand.in_place = reading.view.layout == layout;
  // A hand-written kernel marks all axes as depth, which means that it reads the tensor as it lies.
  reading.operand.keeps_order = reading.view.layout.value_or(layout) == layout || layout.all();
  return reading;
}

Reading KernelBuilder::read(const View& result, int64_t groups) const {
  Reading reading{{}, result};
  reading.operand.depth = values_[result.slices[0].value].depth;
  reading.operand.groups = groups == 0 ? reading.operand.depth : groups;
  reading.operand.in_place = true;
  return reading;
}

Reading KernelBuilder::read_held_weights(TensorId weights, Bytes size) {
  const auto [entry, is_new] = held_weights_.try_emplace(weights);
  // A reader with a wider precision needs a copy of its own.
  if (is_new || entry->second.slices[0].elements * kWordBytes < size.real()) {
    Piece piece;
    piece.external = weights;
    piece.home = Piece::Home::input;
    piece.is_weights = true;
    piece.element_bytes = kWordBytes;
    piece.elements = ceil_div(size.count(), kWordBytes);
    entry->second = add_value(piece, 1);
  }
  Reading reading{{}, entry->second};
  reading.operand.depth = saturate(reading.view.slices[0].elements);
  return reading;
}

Instructions KernelBuilder::conversions_for(const Kernel& kernel,
                                            const std::vector<Reading>& readings) {
  if (nodes_.empty() || !converts_operands(graph, graph.node(nodes_.back()))) return {};
  const std::vector<int64_t> by_earlier_kernels = converted_;
  double elements = 0;
  for (const Reading& reading : readings) {
    double shown = 0;
    double foreign = 0;
    for (const Slice& slice : reading.view.slices) {
      shown += slice.elements;
      const std::optional<Precision> format = values_[slice.value].format;
      if (!format || have_one_format(*format, precision_) ||
          contains(by_earlier_kernels, slice.value))
        continue;
      foreign += slice.elements;
      converted_.push_back(slice.value);
    }
    const double wanted = real(reading.operand.depth) * real(kernel.grid.positions());
    if (foreign > 0) elements += foreign * std::min(wanted / shown, 1.0);
  }
  Instructions work;
  if (is_float(precision_)) {
    work.simple = elements * chip.rescale;
  } else {
    work.requantize = elements;
  }
  return work;
}

View KernelBuilder::add(Kernel kernel, std::vector<Reading> readings, int64_t element_bytes,
                        int64_t elements) {
  join(kernel);
  if (kernel.owners.empty()) kernel.owners = nodes_;

  Piece piece;
  piece.elements = elements > 0 ? elements : checked_mul(kernel.grid.positions(), kernel.depth);
  piece.element_bytes = element_bytes;
  piece.producer = count_of(result_.kernels);
  View result = add_value(piece, kernel.depth);
  result.sole = true;
  conversions_.push_back(conversions_for(kernel, readings));
  result_.kernels.push_back(std::move(kernel));
  readings_.push_back(std::move(readings));
  return result;
}

void KernelBuilder::add(Kernel kernel, std::vector<Reading> readings, TensorId tensor,
                        std::optional<Layout> layout) {
  if (!layout) kernel.result_in_place = false;
  View result =
      add(std::move(kernel), std::move(readings), element_bytes(tensor), graph.elements(tensor));
  result.layout = layout;
  if (follows_precision(graph.tensor(tensor).type.data)) values_.back().format = precision_;
  views_[tensor] = std::move(result);
}

void KernelBuilder::add_state_result(TensorId tensor) {
  Piece piece;
  piece.elements = graph.elements(tensor);
  piece.element_bytes = element_bytes(tensor);
  piece.producer = count_of(result_.kernels) - 1;
  piece.is_state = true;
  views_[tensor] = add_value(piece, 1);
  views_[tensor].sole = true;
  values_.back().format = precision_;
}

void KernelBuilder::share_result(const std::vector<TensorId>& tensors) {
  views_[tensors[0]].sole = false;
  for (const TensorId tensor : tensors) views_[tensor] = views_[tensors[0]];
}

void KernelBuilder::show_parts(const View& result, const std::vector<TensorId>& tensors) {
  if (follows_precision(graph.tensor(tensors[0]).type.data))
    values_[result.slices[0].value].format = precision_;
  for (const TensorId tensor : tensors) {
    views_[tensor] = {result.slices, std::nullopt, result.sole && tensors.size() == 1};
    views_[tensor].slices[0].elements = real(graph.elements(tensor));
  }
}

Kernel& KernelBuilder::export_result(const View& view, TensorId output) {
  Piece& piece = values_[view.slices[0].value].whole;
  piece.home = Piece::Home::output;
  piece.external = output;
  piece.element_bytes = external_bytes(output);
  piece.last_axis = last_axis_of(output);
  piece.is_kept = is_kept(output);
  Kernel& kernel = result_.kernels[piece.producer];
  join(kernel);
  return kernel;
}

void KernelBuilder::cut_into_pieces() {
  for (const std::vector<Reading>& readings : readings_) {
    for (const Reading& reading : readings) {
      for (const Slice& slice : reading.view.slices)
        append(values_[slice.value].cuts, {slice.begin, slice.end});
    }
  }
  for (Value& value : values_) {
    std::sort(value.cuts.begin(), value.cuts.end());
    value.cuts.erase(std::unique(value.cuts.begin(), value.cuts.end()), value.cuts.end());
    value.first_piece = count_of(result_.pieces);
    for (size_t i = 0; i + 1 < value.cuts.size(); ++i) {
      Piece piece = value.whole;
      piece.share = ratio(value.cuts[i + 1] - value.cuts[i], value.depth);
      piece.elements = scaled(piece.elements, value.cuts[i + 1] - value.cuts[i], value.depth);
      if (piece.producer != kNoKernel)
        result_.kernels[piece.producer].results.push_back(count_of(result_.pieces));
      result_.pieces.push_back(piece);
    }
  }
}

Operand KernelBuilder::resolve(const Reading& reading, int64_t kernel) {
  const Grid& grid = result_.kernels[kernel].grid;
  Operand operand = reading.operand;
  operand.keeps_order = operand.keeps_order && !reading.view.is_shuffled;
  double shown = 0;
  for (const Slice& slice : reading.view.slices) shown += slice.elements;
  // A stride can skip elements, and indices can fetch the same one again.
  const double wanted =
      real(operand.depth) * real(operand.broadcast ? grid.images : grid.positions());
  const double read = operand.addresses > 0 ? wanted
                                            : (operand.touched > 0 ? operand.touched * shown
                                                                   : std::min(wanted, shown));

  for (const Slice& slice : reading.view.slices) {
    const Value& value = values_[slice.value];
    const Kernel* source = producer(slice);
    operand.in_place =
        operand.in_place && source != nullptr && source->result_in_place && source->grid == grid;
    auto cut = std::lower_bound(value.cuts.begin(), value.cuts.end(), slice.begin);
    for (; *cut < slice.end; ++cut) {
      const PieceId piece = value.first_piece + (cut - value.cuts.begin());
      const double share = slice.elements / shown * ratio(cut[1] - cut[0], slice.end - slice.begin);
      operand.parts.push_back({piece, share, share * read, slice.crop});
      Piece& read_piece = result_.pieces[piece];
      if (read_piece.first_reader == kNoKernel) read_piece.first_reader = kernel;
      read_piece.last_reader = kernel;
    }
  }
  return operand;
}

KernelGraph KernelBuilder::finish() && {
  append(result_.kernels.back().nodes, carried_nodes_);
  cut_into_pieces();
  for (int64_t kernel = 0; kernel < count_of(result_.kernels); ++kernel) {
    result_.kernels[kernel].operands =
        mapped(readings_[kernel], [&](const Reading& reading) { return resolve(reading, kernel); });
    add_spread(result_.kernels[kernel], conversions_[kernel]);
  }
  return std::move(result_);
}

}  // namespace npusim::gpnpu
