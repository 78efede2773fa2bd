#include "graph/weight_format.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {

int64_t Sparsity::index_bits() const {
  return is_dense() ? 0 : std::min(kept * ceil_to_int(std::log2(real(group))), group);
}

double share_of_macs_left(Sparsity weights, Sparsity lanes) {
  int64_t fullest = lanes.kept;
  // The lanes' groups begin at these places within one of the weights'.
  const int64_t step = std::gcd(weights.group, lanes.group);
  for (int64_t offset = 0; offset < weights.group; offset += step) {
    const int64_t in_first = std::min(weights.group - offset, lanes.group);
    fullest = std::max(fullest,
                       std::min(in_first, weights.kept) + kept_of(lanes.group - in_first, weights));
  }
  return ratio(fullest, lanes.group);
}

Sparsity parse_sparsity(std::string_view text) {
  constexpr int64_t largest_group = 256;
  const std::vector<std::string_view> parts = split(text, ':');
  const auto part = [&](size_t index) {
    return parts.size() == 2 ? parse_integer(trim(parts[index])).value_or(0) : 0;
  };
  const Sparsity sparsity{part(0), part(1)};
  if (sparsity.kept < 1 || sparsity.kept > sparsity.group || sparsity.group > largest_group)
    fail("expected N:M, such as 2:4, with 1 <= N <= M <= {}, not {}", largest_group, quote(text));
  return sparsity.is_dense() ? Sparsity() : sparsity;
}

std::string to_text(Sparsity sparsity) {
  return fmt::format("{}:{}", sparsity.kept, sparsity.group);
}

std::string to_attributes(const WeightCoding& coding) {
  std::string text;
  if (coding.scale_bits != kUsualScaleBits)
    text += fmt::format(" scale_bits={}", coding.scale_bits);
  if (!coding.sparsity.is_dense()) text += " sparsity=" + to_text(coding.sparsity);
  if (coding.compression != 1) text += fmt::format(" compression={}", coding.compression);
  return text;
}

double parse_compression(std::string_view text) {
  constexpr double least = 0.01;
  const double share = parse_real(trim(text)).value_or(0);
  if (!(share >= least && share <= 1))
    fail("expected the share of the bytes that is left, from {} to 1, not {}", least, quote(text));
  return share;
}

std::string to_text(const WeightFormat& format) {
  return format.group_size > 0
             ? fmt::format("{}-bit weights in groups of {}", format.bits, format.group_size)
             : fmt::format("{}-bit weights without groups", format.bits);
}

}  // namespace npusim
