#include "inference/grid.hpp"

#include <string>

#include "core/arithmetic.hpp"
#include "core/containers.hpp"

namespace npusim {

DesignGrid::DesignGrid(const std::vector<Axis>& axes) {
  for (const auto& [amounts, is_hardware] : axes) {
    Scale scale{all_of(amounts, [](double amount) { return std::isfinite(amount); })};
    scale.is_hardware = is_hardware && scale.is_ordered;
    scale.rising = scale.ranks = sequence<int64_t>(0, count_of(amounts));
    if (scale.is_ordered)
      std::stable_sort(scale.rising.begin(), scale.rising.end(),
                       [&all = amounts](int64_t a, int64_t b) { return all[a] < all[b]; });
    for (int64_t rank = 0; rank < count_of(amounts); ++rank) scale.ranks[scale.rising[rank]] = rank;
    const double least = amounts[scale.rising.front()];
    const double most = amounts[scale.rising.back()];
    for (int64_t step = 0; step < count_of(amounts); ++step)
      scale.places.push_back(scale.is_ordered && least > 0 && most > least
                                 ? std::log(amounts[step] / least) / std::log(most / least)
                                 : ratio(scale.ranks[step], count_of(amounts)));
    if (scale.size() > 1) varying_.push_back(scales_.size());
    size_ = checked_mul(size_, scale.size());
    scales_.push_back(std::move(scale));
  }
  constexpr double golden_section = 0.6180339887;
  stride_ = saturate(golden_section * real(size_));
  while (std::gcd(stride_, size_) != 1) ++stride_;
}

std::vector<bool> DesignGrid::which_are_ordered() const {
  return mapped(varying_, [&](size_t axis) { return scales_[axis].is_ordered; });
}

DesignGrid::Steps DesignGrid::steps_of(int64_t design) const {
  Steps steps(scales_.size());
  for (size_t axis = scales_.size(); axis-- > 0; design /= scales_[axis].size())
    steps[axis] = design % scales_[axis].size();
  return steps;
}

int64_t DesignGrid::design_at(const Steps& steps) const {
  int64_t design = 0;
  for (size_t axis = 0; axis < scales_.size(); ++axis)
    design = design * scales_[axis].size() + steps[axis];
  return design;
}

Vector DesignGrid::place_of(int64_t design) const {
  const Steps steps = steps_of(design);
  return mapped(varying_, [&](size_t axis) { return scales_[axis].places[steps[axis]]; });
}

bool DesignGrid::has_all_of(const Vector& place, const Vector& other) const {
  for (size_t i = 0; i < place.size(); ++i) {
    if (scales_[varying_[i]].is_hardware ? place[i] < other[i] : place[i] != other[i]) return false;
  }
  return true;
}

std::vector<int64_t> DesignGrid::spread(int64_t count, Dice& dice) const {
  std::vector<Steps> designs(count);
  for (const Scale& scale : scales_) {
    const Vector draws = even_draws(std::to_string(dice()), count);
    for (int64_t i = 0; i < count; ++i)
      designs[i].push_back(scale.rising[saturate(draws[i] * real(scale.size()))]);
    if (scale.is_hardware) designs[0].back() = scale.rising.back();
  }
  return mapped(designs, [&](const Steps& steps) { return design_at(steps); });
}

int64_t DesignGrid::any_design(Dice& dice) const { return roll(dice, size_); }

int64_t DesignGrid::neighbour_of(int64_t design, Dice& dice) const {
  Steps steps = steps_of(design);
  do {
    const size_t axis = varying_[roll(dice, count_of(varying_))];
    const Scale& scale = scales_[axis];
    if (!scale.is_ordered || roll(dice, 5) == 0) {
      steps[axis] = roll(dice, scale.size());
      continue;
    }
    // A long axis needs long steps as well as short ones.
    int64_t reach = 1;
    while (4 * reach < scale.size() && roll(dice, 2) == 0) reach *= 2;
    const int64_t length = 1 + roll(dice, reach);
    const int64_t rank = scale.ranks[steps[axis]] + (roll(dice, 2) == 0 ? length : -length);
    steps[axis] = scale.rising[std::clamp<int64_t>(rank, 0, scale.size() - 1)];
  } while (roll(dice, 3) > 0);
  return design_at(steps);
}

}  // namespace npusim
