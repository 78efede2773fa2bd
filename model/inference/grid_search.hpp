// Bayesian optimization on a grid: which designs to try next, given those that were tried.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "inference/gaussian_process.hpp"
#include "inference/grid.hpp"

namespace npusim {

/// A design that was tried. Its figures are logarithms, and NaN where it has none.
struct Tried {
  int64_t design = 0;
  Vector figures;
  bool meets = false;  ///< It could be the answer.
};

struct Question {
  /// A figure, with the sign that makes less of it better.
  struct Cost {
    size_t figure = 0;
    double sign = 1;
    bool is_a_time = false;  ///< More hardware seldom raises it.

    double of(const Vector& figures) const { return sign * figures[figure]; }
  };
  struct Limit {
    Cost cost;
    double most = 0;
  };

  Cost goal;
  std::vector<Limit> limits = {};
  std::vector<Cost> trade_offs = {};  ///< Of the Pareto front.
};

class GridSearch {
 public:
  /// The figures that are known without a trial, with NaN for the others. Nothing for a design that
  /// is not worth one.
  using Preview = std::function<std::optional<Vector>(int64_t design)>;

  GridSearch(DesignGrid grid, Preview preview, uint64_t seed);

  /// The next designs to try, the most promising first. None once it can find no more. They follow
  /// from the seed and from the calls so far. `tried` must hold all that earlier calls gave.
  std::vector<int64_t> next_round(const std::vector<Tried>& tried, const Question& question);

 private:
  class Round;
  struct Model {
    GaussianProcess process;
    size_t tuned_at = 0;  ///< How many designs had been tried.
  };

  const std::optional<Vector>& preview_of(int64_t design);
  /// Adds a design to `round`, if it is new and worth a trial.
  void take(int64_t design, std::vector<int64_t>& round);

  DesignGrid grid_;
  Preview preview_;
  DesignGrid::Dice dice_;
  int64_t on_tour_;
  std::unordered_set<int64_t> taken_;
  std::unordered_map<int64_t, std::optional<Vector>> previews_;
  std::map<size_t, Model> models_;  ///< By figure.
};

}  // namespace npusim
