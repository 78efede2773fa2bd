// Recurrent layers. One that the graph's LSTM cannot express is unrolled into its steps.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/tflite/call.hpp"

namespace npusim::tflite {
namespace {

/// A layer's input, as [steps, batch, features] or with the batch first.
struct Series {
  TensorId data = kAbsent;
  bool is_time_major = true;
  int64_t steps = 1;
  int64_t batch = 1;
};

Series series_of(Call& call, bool is_time_major) {
  const Shape shape = call.shape(0, 3);
  return {call.operand(0), is_time_major, shape[is_time_major ? 0 : 1],
          shape[is_time_major ? 1 : 0]};
}

Series single_step(Call& call) {
  const Shape shape = call.shape(0, 2);
  return {call.view(call.operand(0), {1, shape[0], shape[1]}), true, 1, shape[0]};
}

/// Concatenates the inputs `first` to `first` + `count` - 1, skipping absent ones.
TensorId stacked_gates(Call& call, size_t first, size_t count) {
  HeldList gates;
  for (size_t index = first; index < first + count; ++index) {
    if (call.has(index)) gates.push_back(call.input(index));
  }
  if (gates.empty()) fail("input {} is missing", first + count);
  return call.in_file_order(call.joined(gates, 0));
}

/// Emits one LSTM or RNN node for one direction. Adds the axis of directions to `weights`.
Held whole_layer(Call& call, const std::string& type, const Series& series,
                 const Tensors& weights) {
  Tensors operands{series.data};
  for (const TensorId id : weights) {
    Shape shape = call.builder.type(id).shape;
    shape.insert(shape.begin(), 1);
    operands.push_back(call.view(id, shape));
  }
  const TensorId all = call.part(type, operands, {{"layout", series.is_time_major ? 0 : 1}});
  Shape shape = call.builder.type(series.data).shape;
  shape.back() = call.builder.type(all).shape.back();
  return call.plain(call.view(all, shape));
}

/// Where one direction's tensors are among an LSTM's inputs. Gates come in the order input,
/// forget, cell, output, and a layer that couples the first two leaves the first out.
struct LstmInputs {
  size_t
      weights;  ///< 4 for the input, 4 recurrent, 3 peepholes, 4 biases, a projection and its bias.
  size_t state;  ///< The last output, and the cell.
  size_t norms;  ///< 4 scales.

  size_t recurrent() const { return weights + 4; }
  size_t peepholes() const { return weights + 8; }
  size_t biases() const { return weights + 11; }
  size_t projection() const { return weights + 15; }
};

constexpr size_t kNoNorms = limits::kOperands;
constexpr LstmInputs kOneWay{1, 18, 20};
constexpr LstmInputs kForwards{1, 35, kNoNorms};
constexpr LstmInputs kBackwards{18, 37, kNoNorms};

Tensors split_gates(Call& call, TensorId sums, int64_t gates) {
  return call.parts("Split", {sums}, {{"axis", 1}, {"num_outputs", gates}}, gates);
}

/// One step from the gates' sums. It renews `cell`, and gives the output.
TensorId lstm_step(Call& call, const LstmInputs& at, Tensors sums, TensorId& cell) {
  const bool is_coupled = sums.size() == 3;
  if (is_coupled) sums.insert(sums.begin(), kAbsent);
  const auto gate = [&](size_t index, const std::string& function) {
    constexpr size_t cell_gate = 2;
    TensorId sum = sums[index];
    const size_t peephole = at.peepholes() + std::min(index, cell_gate);
    if (index != cell_gate && call.has(peephole))
      sum = call.part("Add", {sum, call.part("Mul", {cell, call.operand(peephole)})});
    if (call.has(at.norms + index))
      sum = call.part("LayerNormalization", {sum, call.operand(at.norms + index)});
    return call.part(function, {sum});
  };
  const TensorId forget = gate(1, "Sigmoid");
  const TensorId admit =
      is_coupled ? call.part("Sub", {call.scalar(1), forget}) : gate(0, "Sigmoid");
  cell = call.part("Add",
                   {call.part("Mul", {forget, cell}), call.part("Mul", {admit, gate(2, "Tanh")})});
  const TensorId output = call.part("Mul", {gate(3, "Sigmoid"), call.part("Tanh", {cell})});
  if (!call.has(at.projection())) return output;
  Tensors operands{output, call.operand(at.projection())};
  if (call.has(at.projection() + 1)) operands.push_back(call.operand(at.projection() + 1));
  return call.part("Gemm", operands, {{"transB", 1}});
}

Held unrolled_lstm(Call& call, const Series& series, const LstmInputs& at) {
  if (series.steps > limits::kOperands)
    fail("{} steps to unroll are past the limit of {}", series.steps,
         with_commas(limits::kOperands));
  const int64_t gates = call.has(at.weights) ? 4 : 3;
  const int64_t time = series.is_time_major ? 0 : 1;
  const TensorId weights = call.arranged(call.plain(stacked_gates(call, at.weights, 4)), {1, 0});
  const TensorId recurrent = stacked_gates(call, at.recurrent(), 4);
  const bool is_diagonal = call.builder.type(recurrent).rank() == 1;
  const Held driven = call.plain(call.part(
      "Add", {call.part("MatMul", {series.data, weights}), stacked_gates(call, at.biases(), 4)}));
  const int64_t width = call.shape_of(driven).back();
  const auto state = [&](size_t index) {
    return call.view(call.operand(index), {series.batch, product(call.shape(index)) /
                                                             std::max<int64_t>(series.batch, 1)});
  };
  TensorId output = state(at.state);
  TensorId cell = state(at.state + 1);
  HeldList outputs;
  for (int64_t step = 0; step < series.steps; ++step) {
    const InTurn turn(call.builder, series.steps > 1 ? step + 1 : call.builder.turn());
    const TensorId fed_back =
        is_diagonal ? call.part("Mul", {call.part("Tile", {output}, {{"repeats", Shape{1, gates}}}),
                                        recurrent})
                    : call.part("Gemm", {output, recurrent}, {{"transB", 1}});
    const TensorId now =
        call.view(call.sliced(driven, time, step, step + 1).id, {series.batch, width});
    output = lstm_step(call, at, split_gates(call, call.part("Add", {now, fed_back}), gates), cell);
    Shape shape = call.builder.type(output).shape;
    shape.insert(shape.begin() + time, 1);
    outputs.push_back(call.plain(call.view(output, shape)));
  }
  return call.joined(outputs, time);
}

Held lstm(Call& call, const Series& series, const LstmInputs& at) {
  if (!call.has(at.weights) || call.has(at.projection()) || call.has(at.norms + 1) ||
      call.has(at.peepholes() + 1) || call.input(at.recurrent()).rank() == 1)
    return unrolled_lstm(call, series, at);
  return whole_layer(call, "LSTM", series,
                     {stacked_gates(call, at.weights, 4), stacked_gates(call, at.recurrent(), 4),
                      stacked_gates(call, at.biases(), 4)});
}

/// A BASIC LSTM's inputs are the data, the last output, one matrix for both, a bias and the cell.
HeldList basic_lstm(Call& call) {
  const Held both = call.joined({call.input(0), call.input(1)}, -1);
  const TensorId sums = call.part(
      "Gemm", {call.in_file_order(both), call.operand(2), call.operand(3)}, {{"transB", 1}});
  TensorId cell = call.operand(4);
  const TensorId output = lstm_step(call, kForwards, split_gates(call, sums, 4), cell);
  return {call.plain(output), call.plain(cell), both, call.plain(sums)};
}

/// The inputs from `first` on are the weights, the recurrent weights and the bias.
Held rnn(Call& call, const Series& series, size_t first) {
  return whole_layer(call, "RNN", series,
                     {call.operand(first), call.operand(first + 1), call.operand(first + 2)});
}

HeldList without_time(Call& call, const Held& result) {
  const Shape shape = call.shape_of(result);
  return {call.reshaped(result, {shape[1], shape[2]})};
}

/// `auxiliary` is the place of a second input, which a stack of such layers may have.
HeldList both_directions(Call& call, const HeldList& results, bool merges, size_t auxiliary) {
  if (call.has(auxiliary) && product(call.shape(auxiliary)) > 0)
    fail("an auxiliary input is not supported");
  return merges ? HeldList{call.joined(results, -1)} : results;
}

/// Each filter weighs the input, and then its own last results. `rank` filters make one unit.
HeldList svdf(Call& call) {
  const auto& options = call.options<schema::SVDFOptions>();
  const int64_t batch = call.shape(0, 2)[0];
  const int64_t filters = call.shape(2, 2)[0];
  const int64_t memory = call.shape(2)[1];
  if (options.rank() < 1 || filters % options.rank() != 0)
    fail("a rank of {} does not divide {} filters", options.rank(), filters);
  const TensorId newest = call.part("Gemm", {call.operand(0), call.operand(1)}, {{"transB", 1}});
  const Held earlier =
      call.sliced(call.reshaped(call.input(4), {batch, filters, memory}), 2, 1, memory);
  const Held history =
      call.joined({earlier, call.plain(call.view(newest, {batch, filters, 1}))}, 2);
  TensorId result = call.part("Einsum", {call.in_file_order(history), call.operand(2)},
                              {{"equation", std::string("bfm,fm->bf")}});
  if (options.rank() > 1) {
    result = call.part("ReduceSum",
                       {call.view(result, {batch, filters / options.rank(), options.rank()})},
                       {{"axes", 2}, {"keepdims", Values{0}}});
  }
  if (call.has(3)) result = call.part("Add", {result, call.operand(3)});
  return {call.plain(call.activated(options.fused_activation_function(), result))};
}

}  // namespace

void add_recurrent(Converters& table) {
  table["LSTM"] = [](Call& call) {
    if (call.options<schema::LSTMOptions>().kernel_type() == schema::LSTMKernelType::BASIC)
      return basic_lstm(call);
    return without_time(call, lstm(call, single_step(call), kOneWay));
  };
  table["UNIDIRECTIONAL_SEQUENCE_LSTM"] = [](Call& call) -> HeldList {
    const auto& options = call.options<schema::UnidirectionalSequenceLSTMOptions>();
    return {lstm(call, series_of(call, options.time_major()), kOneWay)};
  };
  table["BIDIRECTIONAL_SEQUENCE_LSTM"] = [](Call& call) {
    const auto& options = call.options<schema::BidirectionalSequenceLSTMOptions>();
    const Series series = series_of(call, options.time_major());
    return both_directions(call, {lstm(call, series, kForwards), lstm(call, series, kBackwards)},
                           options.merge_outputs(), 39);
  };
  table["RNN"] = [](Call& call) { return without_time(call, rnn(call, single_step(call), 1)); };
  table["UNIDIRECTIONAL_SEQUENCE_RNN"] = [](Call& call) -> HeldList {
    return {rnn(call, series_of(call, call.options<schema::SequenceRNNOptions>().time_major()), 1)};
  };
  table["BIDIRECTIONAL_SEQUENCE_RNN"] = [](Call& call) {
    const auto& options = call.options<schema::BidirectionalSequenceRNNOptions>();
    const Series series = series_of(call, options.time_major());
    return both_directions(call, {rnn(call, series, 1), rnn(call, series, 5)},
                           options.merge_outputs(), 9);
  };
  table["SVDF"] = svdf;
}

}  // namespace npusim::tflite
