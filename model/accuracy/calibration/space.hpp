// The configs among which a calibration searches.
#pragma once

#include "accuracy/calibration/evidence.hpp"
#include "explore/unknowns.hpp"

namespace npusim {

/// A key that takes one of a few values. The first is the one to start from.
struct OpenChoice {
  const Parameter* parameter;
  std::vector<std::string> values;
  bool is_named = false;
};

/// One config of a space.
struct Position {
  Vector point;   ///< A coordinate for each unknown.
  Indices picks;  ///< A value for each choice.
};

struct Space {
  std::vector<Unknown> unknowns;
  /// For each unknown, whether the user named it or the config marks it as fitted. Such a key has a
  /// wide prior, and one value in every config of the evidence.
  std::vector<bool> is_named;
  std::vector<OpenChoice> choices;

  Position start() const { return {Vector(unknowns.size()), Indices(choices.size())}; }
  Prior prior_of(size_t coordinate) const;
  Space only(const std::vector<std::string>& keys) const;
  /// With only the named keys.
  Space narrowed() const;
  /// The keys that are named, or that have moved from the start.
  Overrides overrides_at(const Position& position) const;
};

/// `named` are keys that the user wants fitted. If there are none, those that the config marks as
/// fitted are named. With `from_defaults` they start from their declared defaults.
Space space_of(const Config& config, const Predictor& predictor,
               const std::vector<std::string>& named, bool from_defaults);

}  // namespace npusim
