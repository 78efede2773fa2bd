#include "machines/hls/compiler/section.hpp"

#include <cmath>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim::hls {
namespace {

/// Parses "ap_fixed<16,6>", "float" and the like. Gives nothing for "auto".
std::optional<NumberType> number_type_in(std::string_view precision) {
  const std::string name = lower(trim(precision));
  if (name == "auto") return std::nullopt;
  if (name == "half" || name == "bfloat16") return NumberType{16, true};
  if (name == "float") return NumberType{32, true};
  if (name == "double") return NumberType{64, true};
  const size_t open = name.find('<');
  if (open == std::string::npos)
    fail("expected a type such as ap_fixed<16,6> or float, not {}", quote(precision));
  const std::string width = name.substr(open + 1, name.find_first_of(",>", open) - open - 1);
  return NumberType{positive_integer(trim(width)), has_part(name, "float")};
}

int64_t factor_in(const std::string& text) {
  constexpr int64_t most = 1'000'000'000;
  const double value = parse_real(text).value_or(0);
  if (value < 1 || value != std::floor(value))
    fail("expected a positive whole number, not {}", quote(text));
  if (value > real(most)) fail("{} is past the limit of {}", quote(text), with_commas(most));
  return saturate(value);
}

Strategy strategy_in(const std::string& text) {
  const std::string name = letters_and_digits(text);
  if (name == "resource" || name == "resourceunrolled") return Strategy::resource;
  // "stable", "legacy" and "argmax" are strategies of a softmax.
  if (!contains(split("latency distributedarithmetic stable legacy argmax", ' '), name))
    fail("expected Latency or Resource, not {}", quote(text));
  return Strategy::latency;
}

}  // namespace

bool Section::set(std::string_view key, const std::string& value) {
  const std::string word = letters_and_digits(key);
  if (word == "reusefactor") {
    reuse = factor_in(value);
  } else if (word == "parallelizationfactor") {
    parallel = factor_in(value);
  } else if (word == "precision") {
    precision = number_type_in(value);
  } else if (word == "strategy") {
    strategy = strategy_in(value);
  } else {
    return false;
  }
  return true;
}

void Section::override_with(const Section& specific) {
  if (specific.reuse) reuse = specific.reuse;
  if (specific.parallel) parallel = specific.parallel;
  if (specific.strategy) strategy = specific.strategy;
  if (specific.precision) precision = specific.precision;
}

const std::vector<std::string>& weighted_types() {
  static const std::vector<std::string> types{"Dense",
                                              "Conv1D",
                                              "Conv2D",
                                              "DepthwiseConv1D",
                                              "DepthwiseConv2D",
                                              "PointwiseConv1D",
                                              "PointwiseConv2D",
                                              "LSTM",
                                              "GRU",
                                              "SimpleRNN"};
  return types;
}

}  // namespace npusim::hls
