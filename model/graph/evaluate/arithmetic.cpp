// Values of elementwise operators and reductions.
#include <functional>
#include <map>

#include "core/containers.hpp"
#include "graph/evaluate/coordinates.hpp"
#include "graph/evaluate/evaluators.hpp"
#include "graph/geometry.hpp"

namespace npusim {
namespace {

using Unary = double (*)(double);
using Binary = double (*)(double, double);

double truth(bool value) { return value ? 1 : 0; }

Unary find_unary(std::string_view name) {
  static const std::map<std::string_view, Unary> functions{
      {"Cast", [](double x) { return x; }},
      {"Abs", [](double x) { return std::abs(x); }},
      {"Neg", [](double x) { return -x; }},
      {"Sign", [](double x) { return truth(x > 0) - truth(x < 0); }},
      {"Floor", [](double x) { return std::floor(x); }},
      {"Ceil", [](double x) { return std::ceil(x); }},
      {"Round", [](double x) { return std::nearbyint(x); }},
      {"Not", [](double x) { return truth(x == 0); }},
      {"Relu", [](double x) { return std::max(x, 0.0); }},
      {"Sqrt", [](double x) { return std::sqrt(x); }},
      {"Reciprocal", [](double x) { return 1 / x; }},
      {"Exp", [](double x) { return std::exp(x); }},
      {"Log", [](double x) { return std::log(x); }},
      {"Sin", [](double x) { return std::sin(x); }},
      {"Cos", [](double x) { return std::cos(x); }},
      {"Tanh", [](double x) { return std::tanh(x); }},
      {"IsNaN", [](double x) { return truth(std::isnan(x)); }},
  };
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

Binary find_binary(std::string_view name) {
  static const std::map<std::string_view, Binary> functions{
      {"Add", [](double a, double b) { return a + b; }},
      {"Sum", [](double a, double b) { return a + b; }},
      {"Sub", [](double a, double b) { return a - b; }},
      {"Mul", [](double a, double b) { return a * b; }},
      {"Prod", [](double a, double b) { return a * b; }},
      {"Div", [](double a, double b) { return a / b; }},
      {"Mod", [](double a, double b) { return a - b * std::floor(a / b); }},
      {"FMod", [](double a, double b) { return std::fmod(a, b); }},
      {"Pow", [](double a, double b) { return std::pow(a, b); }},
      {"Min", [](double a, double b) { return std::min(a, b); }},
      {"Max", [](double a, double b) { return std::max(a, b); }},
      {"And", [](double a, double b) { return truth(a != 0 && b != 0); }},
      {"Or", [](double a, double b) { return truth(a != 0 || b != 0); }},
      {"Xor", [](double a, double b) { return truth((a != 0) != (b != 0)); }},
      {"BitwiseAnd", [](double a, double b) { return real(saturate(a) & saturate(b)); }},
      {"BitwiseOr", [](double a, double b) { return real(saturate(a) | saturate(b)); }},
      {"Equal", [](double a, double b) { return truth(a == b); }},
      {"Less", [](double a, double b) { return truth(a < b); }},
      {"LessOrEqual", [](double a, double b) { return truth(a <= b); }},
      {"Greater", [](double a, double b) { return truth(a > b); }},
      {"GreaterOrEqual", [](double a, double b) { return truth(a >= b); }},
  };
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

/// An input's elements, repeated to the shape of the result.
Values broadcast_input(const Evaluation& call, size_t input) {
  const Values& values = call.input(input);
  const int64_t count = product(call.result_shape());
  if (count_of(values) == count) return values;
  if (values.size() == 1) {
    Values repeated(count, values[0]);
    return repeated;
  }
  return tabulate(call.result_shape(), [&](const Coordinates& at) {
    return values[offset_of(at, call.node.shape(input))];
  });
}

/// Calls `visit` with the positions of every line of elements along `axis`.
void for_each_line(const Shape& shape, int64_t axis,
                   const std::function<void(const Coordinates&, std::vector<int64_t>)>& visit) {
  Shape starts = shape;
  starts[axis] = 1;
  for_each_position(starts, [&](const Coordinates& start) {
    Coordinates at = start;
    visit(start, mapped(sequence<int64_t>(0, shape[axis]), [&](int64_t index) {
            at[axis] = index;
            return offset_of(at, shape);
          }));
  });
}

Values running_sums(const Evaluation& call) {
  Values sums(call.input(0).size());
  const bool exclusive = call.node.attributes.flag("exclusive");
  for_each_line(call.result_shape(), reduced_axes(call.node)[0], [&](const auto&, auto line) {
    if (call.node.attributes.flag("reverse")) std::reverse(line.begin(), line.end());
    double sum = 0;
    for (const int64_t offset : line) {
      sums[offset] = exclusive ? sum : sum + call.input(0)[offset];
      sum += call.input(0)[offset];
    }
  });
  return sums;
}

/// The best `k` values along the axis and their indices. A tie goes to the lower index.
std::vector<Values> ranked(const Evaluation& call, int64_t k, bool largest) {
  const int64_t axis = reduced_axes(call.node)[0];
  Shape shape = call.node.shape(0);
  shape[axis] = k;
  std::vector<Values> best(2, Values(product(shape)));
  for_each_line(call.node.shape(0), axis, [&](Coordinates at, const auto& line) {
    const auto key = [&](int64_t index) {
      const double value = call.input(0)[line[index]];
      return std::pair(std::isnan(value), largest ? -value : value);
    };
    auto order = sequence<int64_t>(0, count_of(line));
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return key(a) < key(b); });
    for (at[axis] = 0; at[axis] < k; ++at[axis]) {
      best[0][offset_of(at, shape)] = call.input(0)[line[order[at[axis]]]];
      best[1][offset_of(at, shape)] = real(order[at[axis]]);
    }
  });
  return best;
}

Values reduced(const Evaluation& call, Binary combine) {
  Shape kept = call.node.shape(0);
  for (const int64_t axis : reduced_axes(call.node)) kept[axis] = 1;
  Values values(product(kept));
  std::vector<bool> started(values.size());
  size_t next = 0;
  for_each_position(call.node.shape(0), [&](const Coordinates& at) {
    const int64_t offset = offset_of(at, kept);
    const double value = call.input(0)[next++];
    values[offset] = started[offset] ? combine(values[offset], value) : value;
    started[offset] = true;
  });
  return values;
}

}  // namespace

Outputs evaluate_elementwise(const Evaluation& call) {
  const Attributes& attributes = call.node.attributes;
  Values values = broadcast_input(call, 0);
  if (const Unary function = find_unary(call.name())) return {{mapped(values, function)}};
  if (const Binary function = find_binary(attributes.flag("fmod") ? "FMod" : call.name())) {
    for (size_t input = 1; input < call.inputs.size(); ++input) {
      const Values others = broadcast_input(call, input);
      std::transform(values.begin(), values.end(), others.begin(), values.begin(), function);
    }
    return {{values}};
  }
  if (call.name() == "Where") {
    const Values chosen = broadcast_input(call, 1);
    const Values others = broadcast_input(call, 2);
    for (size_t i = 0; i < values.size(); ++i) values[i] = values[i] != 0 ? chosen[i] : others[i];
    return {{values}};
  }
  if (call.name() == "Clip") {
    const double least = attributes.number("min", -HUGE_VAL);
    const double most = attributes.number("max", HUGE_VAL);
    return {{mapped(values, [&](double x) { return std::min(std::max(x, least), most); })}};
  }
  if (call.name() == "IsInf") {
    const bool negative = attributes.flag("detect_negative", true);
    const bool positive = attributes.flag("detect_positive", true);
    return {{mapped(
        values, [&](double x) { return truth(std::isinf(x) && (x < 0 ? negative : positive)); })}};
  }
  if (call.name() == "Trilu" && call.node.rank(0) >= 2) {
    const int64_t diagonal = attributes.integer("k", 0);
    const bool upper = attributes.flag("upper", true);
    size_t next = 0;
    return {{tabulate(call.result_shape(), [&](const Coordinates& at) {
      const int64_t above = at.back() - at[at.size() - 2];
      const double value = values[next++];
      return (upper ? above >= diagonal : above <= diagonal) ? value : 0;
    })}};
  }
  return std::nullopt;
}

Outputs evaluate_reduction(const Evaluation& call) {
  const std::string_view name = call.name();
  const Attributes& attributes = call.node.attributes;
  if (call.input(0).empty()) return std::nullopt;
  if (name == "CumSum") return {{running_sums(call)}};
  if (name == "TopK")
    return ranked(call, attributes.integer("k"), attributes.flag("largest", true));
  if ((name == "ArgMax" || name == "ArgMin") && !attributes.flag("select_last_index")) {
    return {{ranked(call, 1, name == "ArgMax")[1]}};
  }
  if (name == "ReduceMean") {
    const Values sums = reduced(call, find_binary("Sum"));
    const double count = ratio(count_of(call.input(0)), count_of(sums));
    return {{mapped(sums, [&](double sum) { return sum / count; })}};
  }
  constexpr std::string_view prefix = "Reduce";
  const Binary combine =
      name.size() > prefix.size() ? find_binary(name.substr(prefix.size())) : nullptr;
  if (combine == nullptr) return std::nullopt;
  return {{reduced(call, combine)}};
}

}  // namespace npusim
