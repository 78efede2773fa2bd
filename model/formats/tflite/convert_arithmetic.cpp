// Elementwise operators, reductions and transforms. Most keep their operands' order of axes.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/tflite/call.hpp"
#include "io/text.hpp"

namespace npusim::tflite {
namespace {

/// Builds a result from operands that are all in one order.
using Formula = std::function<TensorId(Call&, const Tensors&)>;

HeldList apply_formula(Call& call, const HeldList& inputs, const Formula& formula) {
  const Axes order = call.common_order(inputs);
  const Tensors operands = mapped(inputs, [&](const Held& input) {
    if (order == file_order(count_of(order))) return call.in_file_order(input);
    return call.builder.graph().elements(input.id) == 1 ? input.id : call.arranged(input, order);
  });
  return {{formula(call, operands), order}};
}

Converter elementwise(size_t operands, const Formula& formula) {
  return [=](Call& call) {
    if (call.inputs.size() != operands)
      fail("it takes {}, not {}", counted(static_cast<int64_t>(operands), "input"),
           call.inputs.size());
    return apply_formula(call, call.all_inputs(), formula);
  };
}

Formula single(const std::string& type, const Attributes& attributes = {}) {
  return [=](Call& call, const Tensors& operands) { return call.emit(type, operands, attributes); };
}

template <typename Options>
Converter with_activation(const std::string& type) {
  return elementwise(2, [=](Call& call, const Tensors& operands) {
    return call.fused(call.options<Options>().fused_activation_function(), type, operands);
  });
}

Converter power(double exponent) {
  return elementwise(1, [=](Call& call, const Tensors& x) {
    return call.emit("Pow", {x[0], call.scalar(exponent)});
  });
}

/// A Div of integers rounds towards zero, so the remainder is taken off first.
TensorId floor_divide(Call& call, const Tensors& x) {
  if (is_float(call.builder.type(x[0]).data)) return call.emit("Floor", {call.part("Div", x)});
  return call.emit("Div", {call.part("Sub", {x[0], call.part("Mod", x)}), x[1]});
}

/// atan2(y, x): the arctangent of y / x, plus or minus pi where x is negative.
TensorId angle(Call& call, const Tensors& x) {
  const TensorId principal = call.part("Atan", {call.part("Div", x)});
  const TensorId turn = call.part("Mul", {call.part("Sign", {x[0]}), call.scalar(M_PI)});
  return call.emit("Where", {call.part("Less", {x[1], call.scalar(0)}),
                             call.part("Add", {principal, turn}), principal});
}

/// SELECT's condition may be a vector that picks whole rows.
HeldList select_rows(Call& call) {
  HeldList inputs{call.input(0), call.input(1), call.input(2)};
  if (inputs[0].rank() == 1 && inputs[1].rank() > 1) {
    Shape column = call.shape(0);
    column.resize(inputs[1].rank(), 1);
    inputs[0] = call.reshaped(inputs[0], column);
  }
  return apply_formula(call, inputs, single("Where"));
}

HeldList bucketize(Call& call) {
  const int64_t count = length_of(call.options<schema::BucketizeOptions>().boundaries());
  Shape column = call.shape(0);
  column.push_back(1);
  const TensorId passed = call.part(
      "GreaterOrEqual",
      {call.view(call.operand(0), column), call.builder.constant({DataType::f32, {count}})});
  return {call.plain(call.emit("ReduceSum", {call.cast(passed, DataType::i32)},
                               {{"axes", -1}, {"keepdims", Values{0}}}))};
}

/// Scales and zero points vanish, as ONNX's do. What remains is each node's precision.
HeldList quantize(Call& call) {
  const Held& data = call.input(0);
  const DataType stored = data_type_of(call.stored_output());
  if (call.is_constant(data.id))
    return {call.plain(call.builder.constant({stored, call.shape(0)}, {}, call.name))};
  if (!is_quantized(call.stored_input(0))) call.builder.mark_quantized(data.id, stored);
  return {data};
}

/// Float16 is only how such weights are stored: the operators that read them are float32.
HeldList dequantize(Call& call) {
  const Held& data = call.input(0);
  const bool widens = call.is_constant(data.id) && is_float(call.builder.type(data.id).data);
  if (call.is_constant(data.id) && !widens)
    call.builder.mark_grouped(data.id, block_size_of(call.stored_input(0)));
  return {widens ? data.with(call.cast(data.id, DataType::f32)) : data};
}

/// The order that is left without the graph's axes `removed`.
Axes remaining_order(const Axes& order, const Axes& removed) {
  Axes result;
  for (int64_t axis = 0; axis < count_of(order); ++axis) {
    if (contains(removed, axis)) continue;
    result.push_back(order[axis] - std::count_if(removed.begin(), removed.end(), [&](int64_t gone) {
                       return order[gone] < order[axis];
                     }));
  }
  return result;
}

Converter reduction(const std::string& type) {
  return [=](Call& call) -> HeldList {
    const Held& data = call.input(0);
    Axes axes;
    for (const int64_t axis : call.integers(1, "axes")) append_once(axes, data.axis(axis));
    if (axes.empty()) return {data};
    std::sort(axes.begin(), axes.end());
    const bool keeps = call.options<schema::ReducerOptions>().keep_dims();
    const Axes order = keeps ? data.order : remaining_order(data.order, axes);
    if (type != "ReduceMean" || data.order != channels_first(4) || axes != Axes{2, 3})
      return {{call.emit(type, {data.id}, {{"axes", axes}, {"keepdims", keeps ? 1 : 0}}), order}};
    const TensorId mean = call.emit("GlobalAveragePool", {data.id});
    return {{keeps ? mean : call.view(mean, {call.shape(0)[0], call.shape(0)[3]}), order}};
  };
}

Converter position_of_extreme(const std::string& type) {
  return [=](Call& call) -> HeldList {
    const Held& data = call.input(0);
    const int64_t axis = data.axis(call.integer(1, "axis"));
    return {{call.emit(type, {data.id}, {{"axis", axis}, {"keepdims", Values{0}}}),
             remaining_order(data.order, {axis})}};
  };
}

Converter along_last_axis(const std::string& type) {
  return [=](Call& call) -> HeldList {
    const Held& data = call.input(0);
    return {data.with(call.emit(type, {data.id}, {{"axis", data.axis(-1)}}))};
  };
}

HeldList normalize(Call& call) {
  const Held& data = call.input(0);
  return {data.with(call.fused(call.options<schema::L2NormOptions>().fused_activation_function(),
                               "LpNormalization", {data.id}, {{"axis", data.axis(-1)}}))};
}

HeldList running_sum(Call& call) {
  const auto& options = call.options<schema::CumsumOptions>();
  const Held& data = call.input(0);
  return {data.with(call.emit("CumSum", {data.id},
                              {{"axis", data.axis(call.integer(1, "axis"))},
                               {"exclusive", options.exclusive() ? 1 : 0},
                               {"reverse", options.reverse() ? 1 : 0}}))};
}

HeldList largest(Call& call) {
  const Held& data = call.input(0);
  return mapped(call.builder.emit(call.name, "TopK", {data.id},
                                  {{"axis", data.axis(-1)}, {"k", call.integer(1, "k")}}, 2),
                [&](TensorId id) { return data.with(id); });
}

/// RFFT2D: a DFT along each row, and then one down the columns unless there is only one row.
HeldList real_fourier(Call& call) {
  Shape shape = call.shape(0);
  const Shape lengths = call.integers(1, "fft_length");
  const int64_t rank = count_of(shape);
  if (rank < 2 || lengths.size() != 2) fail("it needs a matrix and two lengths");
  const bool has_columns = lengths[0] != 1 || shape[rank - 2] != 1;
  shape.push_back(1);
  const TensorId rows = call.builder.emit(
      has_columns ? call.name + "/DFT" : call.name, "DFT", {call.view(call.operand(0), shape)},
      {{"axis", rank - 1}, {"dft_length", lengths[1]}, {"onesided", 1}});
  return {call.plain(
      has_columns ? call.emit("DFT", {rows}, {{"axis", rank - 2}, {"dft_length", lengths[0]}})
                  : rows)};
}

Converter complex_part(int64_t index) {
  return [=](Call& call) -> HeldList {
    const Held one = call.sliced(call.input(0), -1, index, index + 1);
    Shape shape = call.shape(0);
    shape.pop_back();
    return {call.reshaped(one, shape)};
  };
}

void add_elementwise(Converters& table) {
  const std::pair<const char*, const char*> unary[] = {{"ABS", "Abs"},
                                                       {"CEIL", "Ceil"},
                                                       {"COS", "Cos"},
                                                       {"ELU", "Elu"},
                                                       {"EXP", "Exp"},
                                                       {"FLOOR", "Floor"},
                                                       {"HARD_SWISH", "HardSwish"},
                                                       {"LOG", "Log"},
                                                       {"LOGICAL_NOT", "Not"},
                                                       {"LOGISTIC", "Sigmoid"},
                                                       {"NEG", "Neg"},
                                                       {"RELU", "Relu"},
                                                       {"ROUND", "Round"},
                                                       {"SIGN", "Sign"},
                                                       {"SIN", "Sin"},
                                                       {"SQRT", "Sqrt"},
                                                       {"TANH", "Tanh"}};
  for (const auto& [name, type] : unary) table[name] = elementwise(1, single(type));
  const std::pair<const char*, const char*> binary[] = {{"BITWISE_XOR", "BitwiseXor"},
                                                        {"EQUAL", "Equal"},
                                                        {"FLOOR_MOD", "Mod"},
                                                        {"GREATER", "Greater"},
                                                        {"GREATER_EQUAL", "GreaterOrEqual"},
                                                        {"LESS", "Less"},
                                                        {"LESS_EQUAL", "LessOrEqual"},
                                                        {"LOGICAL_AND", "And"},
                                                        {"LOGICAL_OR", "Or"},
                                                        {"MAXIMUM", "Max"},
                                                        {"MINIMUM", "Min"},
                                                        {"POW", "Pow"},
                                                        {"PRELU", "PRelu"}};
  for (const auto& [name, type] : binary) table[name] = elementwise(2, single(type));
  table["ADD"] = with_activation<schema::AddOptions>("Add");
  table["SUB"] = with_activation<schema::SubOptions>("Sub");
  table["MUL"] = with_activation<schema::MulOptions>("Mul");
  table["DIV"] = with_activation<schema::DivOptions>("Div");
  table["ADD_N"] = [](Call& call) { return apply_formula(call, call.all_inputs(), single("Sum")); };
  table["RELU6"] = elementwise(1, single("Clip", {{"min", Values{0}}, {"max", 6}}));
  table["RELU_0_TO_1"] = elementwise(1, single("Clip", {{"min", Values{0}}, {"max", 1}}));
  table["RELU_N1_TO_1"] = elementwise(1, single("Clip", {{"min", -1}, {"max", 1}}));
  table["LEAKY_RELU"] = elementwise(1, [](Call& call, const Tensors& x) {
    return call.emit("LeakyRelu", x,
                     {{"alpha", Values{call.options<schema::LeakyReluOptions>().alpha()}}});
  });
  table["GELU"] = elementwise(1, [](Call& call, const Tensors& x) {
    const std::string form = call.options<schema::GeluOptions>().approximate() ? "tanh" : "none";
    return call.emit("Gelu", x, {{"approximate", form}});
  });
  table["CAST"] = elementwise(1, [](Call& call, const Tensors& x) {
    return call.cast(x[0], data_type_of(call.stored_output()));
  });
  table["SQUARE"] = power(2);
  table["RSQRT"] = power(-0.5);
  table["SQUARED_DIFFERENCE"] = elementwise(2, [](Call& call, const Tensors& x) {
    return call.emit("Pow", {call.part("Sub", x), call.scalar(2)});
  });
  table["NOT_EQUAL"] = elementwise(
      2, [](Call& call, const Tensors& x) { return call.emit("Not", {call.part("Equal", x)}); });
  table["RIGHT_SHIFT"] = elementwise(2, single("BitShift", {{"direction", std::string("RIGHT")}}));
  table["FLOOR_DIV"] = elementwise(2, floor_divide);
  table["ATAN2"] = elementwise(2, angle);
  table["SELECT"] = select_rows;
  table["SELECT_V2"] = elementwise(3, single("Where"));
  table["BUCKETIZE"] = bucketize;
}

}  // namespace

void add_arithmetic(Converters& table) {
  add_elementwise(table);
  table["QUANTIZE"] = quantize;
  table["DEQUANTIZE"] = dequantize;
  table["DENSIFY"] = table["FAKE_QUANT"] = [](Call& call) -> HeldList { return {call.input(0)}; };

  table["MEAN"] = reduction("ReduceMean");
  table["SUM"] = reduction("ReduceSum");
  table["REDUCE_PROD"] = reduction("ReduceProd");
  table["REDUCE_MAX"] = table["REDUCE_ANY"] = reduction("ReduceMax");
  table["REDUCE_MIN"] = table["REDUCE_ALL"] = reduction("ReduceMin");
  table["ARG_MAX"] = position_of_extreme("ArgMax");
  table["ARG_MIN"] = position_of_extreme("ArgMin");
  table["SOFTMAX"] = along_last_axis("Softmax");
  table["LOG_SOFTMAX"] = along_last_axis("LogSoftmax");
  table["L2_NORMALIZATION"] = normalize;
  table["CUMSUM"] = running_sum;
  table["TOPK_V2"] = largest;

  table["RFFT2D"] = real_fourier;
  table["REAL"] = complex_part(0);
  table["IMAG"] = complex_part(1);
  table["COMPLEX_ABS"] = [](Call& call) -> HeldList {
    return {call.plain(
        call.emit("ReduceL2", {call.operand(0)}, {{"axes", -1}, {"keepdims", Values{0}}}))};
  };
}

}  // namespace npusim::tflite
