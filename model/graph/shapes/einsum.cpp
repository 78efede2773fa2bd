#include "graph/shapes/einsum.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kEllipsis = "...";

int64_t unnamed_axes(std::string_view term, int64_t rank) {
  return has_part(term, kEllipsis) ? rank - count_of(term) + count_of(kEllipsis) : 0;
}

std::string spelled_out(std::string_view term, std::string_view labels) {
  std::string result(term);
  const size_t at = result.find(kEllipsis);
  if (at != std::string::npos) result.replace(at, kEllipsis.size(), labels);
  if (result.find_first_not_of(kLetters) != std::string::npos) {
    fail("{} is not a term of an Einsum equation", quote(term));
  }
  return result;
}

}  // namespace

Equation parse_equation(const std::string& text, const std::vector<int64_t>& ranks) {
  std::string compact = text;
  compact.erase(std::remove(compact.begin(), compact.end(), ' '), compact.end());
  const size_t arrow = compact.find("->");
  const std::string left = compact.substr(0, arrow);
  const auto terms = split(left, ',');
  if (terms.size() != ranks.size()) {
    fail("the equation {} does not have {} operands", quote(text), ranks.size());
  }

  int64_t widest = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    widest = std::max(widest, unnamed_axes(terms[i], ranks[i]));
  }
  std::string spare;
  for (const char letter : kLetters) {
    if (count_of(spare) < widest && !contains(compact, letter)) spare += letter;
  }

  Equation equation;
  for (size_t i = 0; i < terms.size(); ++i) {
    const int64_t unnamed =
        std::clamp<int64_t>(unnamed_axes(terms[i], ranks[i]), 0, count_of(spare));
    equation.operands.push_back(spelled_out(terms[i], spare.substr(spare.size() - unnamed)));
    if (count_of(equation.operands[i]) != ranks[i]) {
      fail("the term {} does not fit an operand of rank {}", quote(terms[i]), ranks[i]);
    }
  }
  if (arrow == std::string::npos) {
    equation.result = spare;
    for (const char letter : kLetters) {
      if (std::count(left.begin(), left.end(), letter) == 1) equation.result += letter;
    }
    return equation;
  }
  equation.result = spelled_out(compact.substr(arrow + 2), spare);
  const std::string known = join(equation.operands, "");
  for (const char label : equation.result) {
    if (!contains(known, label) || equation.result.find(label) != equation.result.rfind(label)) {
      fail("the result of {} has an unknown or repeated label '{}'", quote(text), label);
    }
  }
  return equation;
}

}  // namespace npusim
