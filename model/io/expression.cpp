#include "io/expression.hpp"

#include <cctype>
#include <cmath>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

double floored_remainder(double a, double b) { return a - b * std::floor(a / b); }

/// Evaluates as it parses, with one function for each level of precedence.
class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, const NameLookup& lookup)
      : text_(text), rest_(text), lookup_(lookup) {}

  double whole() {
    constexpr size_t longest = 1000;
    if (text_.size() > longest) fail("an expression is longer than {} characters", longest);
    if (const auto number = parse_real(trim(text_))) return *number;
    const double value = sum();
    if (!trim(rest_).empty()) refuse("an operator");
    return value;
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    fail("expected {} {} of the expression {}", expected,
         trim(rest_).empty() ? "at the end" : "before the part " + quote(trim(rest_)),
         quote(text_));
  }

  bool take(std::string_view symbol) {
    rest_ = trim(rest_);
    if (!starts_with(rest_, symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) refuse(quote(symbol));
  }

  double sum() {
    for (double value = term();;) {
      if (take("+")) {
        value += term();
      } else if (take("-")) {
        value -= term();
      } else {
        return value;
      }
    }
  }

  double term() {
    for (double value = factor();;) {
      if (take("*")) {
        value *= factor();
      } else if (take("//")) {
        value = std::floor(value / factor());
      } else if (take("/")) {
        value /= factor();
      } else if (take("%")) {
        value = floored_remainder(value, factor());
      } else {
        return value;
      }
    }
  }

  double factor() {
    if (take("-")) return -factor();
    const double base = atom();
    return take("**") ? std::pow(base, factor()) : base;
  }

  std::string word() {
    rest_ = trim(rest_);
    size_t end = 0;
    while (end < rest_.size() && (std::isalnum(static_cast<unsigned char>(rest_[end])) != 0 ||
                                  rest_[end] == '_' || rest_[end] == '.'))
      ++end;
    if (end == 0) refuse("a number or a name");
    return std::string(std::exchange(rest_, rest_.substr(end)).substr(0, end));
  }

  double atom() {
    if (take("(")) {
      const double value = sum();
      expect(")");
      return value;
    }
    std::string name = word();
    if (const auto number = parse_real(name)) return *number;
    if (is_digit(name[0])) fail("{} is no number, in the expression {}", quote(name), quote(text_));
    if (take("(")) return call(lower(name));
    if (take("[")) {
      name += take("-") ? ".-" : ".";
      name += word();
      expect("]");
    }
    return lookup_(name);
  }

  double call(const std::string& function) {
    std::vector<double> arguments{sum()};
    while (take(",")) arguments.push_back(sum());
    expect(")");
    if (function == "min") return *std::min_element(arguments.begin(), arguments.end());
    if (function == "max") return *std::max_element(arguments.begin(), arguments.end());
    if (arguments.size() == 2 && function == "mod")
      return floored_remainder(arguments[0], arguments[1]);
    if (arguments.size() == 1) {
      if (function == "floor") return std::floor(arguments[0]);
      if (function == "ceil" || function == "ceiling") return std::ceil(arguments[0]);
      if (function == "sqrt") return std::sqrt(arguments[0]);
      if (function == "log2") return std::log2(arguments[0]);
    }
    fail("there is no function {} of {}, in the expression {}", quote(function),
         counted(count_of(arguments), "argument"), quote(text_));
  }

  std::string_view text_;
  std::string_view rest_;
  const NameLookup& lookup_;
};

}  // namespace

double evaluate_expression(std::string_view text, const NameLookup& lookup) {
  return ExpressionParser(text, lookup).whole();
}

std::vector<std::string> names_in_expression(std::string_view text) {
  std::vector<std::string> names;
  evaluate_expression(text, [&](const std::string& name) {
    append_once(names, name);
    return 1.0;
  });
  return names;
}

}  // namespace npusim
