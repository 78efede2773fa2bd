#include "inference/grid_search.hpp"

#include <array>

#include "core/arithmetic.hpp"
#include "core/containers.hpp"

namespace npusim {
namespace {

constexpr int64_t kFirstRound = 16;
constexpr int64_t kLeastRound = 8;
constexpr int64_t kMostRound = 256;
constexpr int64_t kLeastGeneration = 150;
/// A model takes time with the cube of the trials that it is fitted to.
constexpr size_t kMostFitted = 160;
/// The search ends when so many designs in a row are not worth a trial.
constexpr int64_t kMostRefusals = 20'000;
constexpr size_t kMostPreviews = 100'000;
/// What a tie in the goal is worth, as a later goal may break it.
constexpr double kWorthOfATie = 1e-3;
/// Trials take these in turn. One goes to the Pareto front if the logarithm of its expected gain in
/// the goal is less. So one in four always does, and one in four is spent on the goal even where
/// the models see next to no hope, since they may be wrong.
constexpr std::array kLeastWorthForGoal{-1e6, -14.0, -40.0, HUGE_VAL};

/// The logarithm of the standard normal distribution function.
double log_chance_below(double z) {
  return z > -20 ? std::log(std::erfc(-z / std::sqrt(2)) / 2) : -z * z / 2 - std::log(-z) - 0.92;
}

/// The logarithm of the mean of a gain that is normally distributed, where a loss counts as none.
double log_expected_gain(double gain, double deviation) {
  if (deviation == 0) return gain < 0 ? -HUGE_VAL : std::log(gain + kWorthOfATie);
  const double z = gain / deviation;
  const double log_density = -z * z / 2 - std::log(2 * M_PI) / 2;
  return std::log(deviation) +
         (z > -6 ? std::log(z * std::exp(log_chance_below(z)) + std::exp(log_density))
                 : log_density - 2 * std::log(-z));
}

/// By how much `costs` beat the front: the most that all of them could rise and stay unbeaten.
double lead_over(const std::vector<Vector>& front, const Vector& costs) {
  double lead = 1;
  for (const Vector& rival : front) {
    double best = -HUGE_VAL;
    for (size_t i = 0; i < costs.size(); ++i) best = std::max(best, rival[i] - costs[i]);
    lead = std::min(lead, best);
  }
  return lead;
}

/// The first `count` of 0 to `size` - 1 by falling score. Of equal ones, the earlier.
std::vector<size_t> highest(size_t size, size_t count, const std::function<double(size_t)>& score) {
  std::vector<size_t> all = sequence<size_t>(0, size);
  // In single precision, so that the last digits of the algebra decide nothing.
  const auto scores = mapped(all, [&](size_t i) { return static_cast<float>(score(i)); });
  std::stable_sort(all.begin(), all.end(),
                   [&](size_t a, size_t b) { return scores[a] > scores[b]; });
  all.resize(std::min(size, count));
  return all;
}

}  // namespace

/// Fits a model to each figure, breeds prospects on the models, and picks the most promising.
class GridSearch::Round {
 public:
  Round(GridSearch& search, const std::vector<Tried>& tried, const Question& question)
      : search_(search), tried_(tried), question_(question) {
    find_leaders();
    choose_fitted();
  }

  std::vector<int64_t> pick(int64_t count) {
    breed(std::max(kLeastGeneration, 3 * count));
    std::vector<int64_t> picked;
    for (int64_t i = 0; i < count && !prospects_.empty(); ++i) {
      const auto first_by = [&](double Prospect::*worth) {
        return std::max_element(prospects_.begin(), prospects_.end(), [&](auto& a, auto& b) {
          return static_cast<float>(a.*worth) < static_cast<float>(b.*worth);
        });
      };
      auto chosen = first_by(&Prospect::for_goal);
      if (!front_.empty() && chosen->for_goal < kLeastWorthForGoal[i % kLeastWorthForGoal.size()])
        chosen = first_by(&Prospect::for_front);
      const Prospect taken = std::move(*chosen);
      prospects_.erase(chosen);
      search_.take(taken.design, picked);
      discount_the_like_of(taken);
    }
    return picked;
  }

 private:
  /// A design that could be tried. Its worths are logarithms of expected gains.
  struct Prospect {
    int64_t design = 0;
    Vector place;
    Vector known;
    double for_goal = 0;
    double for_front = 0;
  };

  double excess_of(const Tried& one) const {
    double excess = 0;
    for (const auto& [cost, most] : question_.limits) {
      const double own = cost.of(one.figures) - most;
      excess += std::isnan(own) ? 100 : std::max(own, 0.0);
    }
    return excess;
  }

  void find_leaders() {
    for (const Tried& one : tried_) {
      if (!one.meets) continue;
      best_ = std::fmin(best_, question_.goal.of(one.figures));
      Vector costs = mapped(question_.trade_offs, [&](auto& cost) { return cost.of(one.figures); });
      if (lead_over(front_, costs) <= 0) continue;
      for (size_t i = front_.size(); i-- > 0;) {
        if (lead_over({costs}, front_[i]) > 0) continue;
        front_.erase(front_.begin() + static_cast<int64_t>(i));
        on_front_.erase(on_front_.begin() + static_cast<int64_t>(i));
      }
      front_.push_back(std::move(costs));
      on_front_.push_back(one.design);
    }
    // A design that narrowly misses may lie beside a better one than the best so far does.
    by_promise_ = highest(tried_.size(), tried_.size(), [&](size_t i) {
      const double cost = question_.goal.of(tried_[i].figures);
      return -(std::isnan(best_) ? 0 : std::fmax(cost, best_)) - 2 * excess_of(tried_[i]);
    });
  }

  /// The most promising trials, and an even sample of the rest.
  void choose_fitted() {
    const int64_t near = std::min(tried_.size(), kMostFitted * 2 / 3);
    const int64_t far = count_of(tried_) - near;
    const int64_t sampled = std::min<int64_t>(far, kMostFitted / 3);
    for (int64_t i = 0; i < near + sampled; ++i) {
      fitted_.push_back(&tried_[by_promise_[i < near ? i : near + scaled(far, i - near, sampled)]]);
      places_.push_back(search_.grid_.place_of(fitted_.back()->design));
    }
  }

  /// Null if no trial has the figure.
  const GaussianProcess* model_of(size_t figure) {
    const auto [entry, is_new] = models_.try_emplace(figure, nullptr);
    if (!is_new) return entry->second;
    std::vector<Vector> places;
    Vector values;
    for (size_t i = 0; i < fitted_.size(); ++i) {
      if (std::isnan(fitted_[i]->figures[figure])) continue;
      places.push_back(places_[i]);
      values.push_back(fitted_[i]->figures[figure]);
    }
    if (values.empty()) return nullptr;
    Model& model =
        search_.models_
            .try_emplace(figure, Model{GaussianProcess(search_.grid_.which_are_ordered())})
            .first->second;
    const bool tunes = 3 * tried_.size() >= 4 * model.tuned_at;
    if (tunes) model.tuned_at = tried_.size();
    model.process.fit(std::move(places), values, tunes);
    return entry->second = &model.process;
  }

  /// Keeps a time between those of the trials with more hardware and with less. The deviation
  /// stays, since that rule has exceptions.
  double bounded(double time, const Question::Cost& cost, const Vector& place) const {
    for (size_t i = 0; i < fitted_.size(); ++i) {
      const double other = cost.of(fitted_[i]->figures);
      if (other > time && search_.grid_.has_all_of(places_[i], place)) time = other;
      if (other < time && search_.grid_.has_all_of(place, places_[i])) time = other;
    }
    return time;
  }

  /// `by_figure` keeps the models' beliefs, as costs share figures.
  std::vector<Belief> beliefs_of(const Question::Cost& cost, const std::vector<Prospect>& all,
                                 std::map<size_t, std::vector<Belief>>& by_figure) {
    const auto is_known = [&](const Prospect& one) { return !std::isnan(one.known[cost.figure]); };
    const auto [entry, is_new] = by_figure.try_emplace(cost.figure, all.size(), Belief{0, 10});
    if (const auto* model = is_new && !all_of(all, is_known) ? model_of(cost.figure) : nullptr)
      entry->second = model->predict(mapped(all, [](const Prospect& one) { return one.place; }));
    std::vector<Belief> beliefs = entry->second;
    for (size_t i = 0; i < all.size(); ++i) {
      beliefs[i].mean *= cost.sign;
      if (is_known(all[i])) {
        beliefs[i] = {cost.of(all[i].known), 0};
      } else if (cost.is_a_time) {
        beliefs[i].mean = bounded(beliefs[i].mean, cost, all[i].place);
      }
    }
    return beliefs;
  }

  void appraise(std::vector<Prospect>& all) {
    std::map<size_t, std::vector<Belief>> by_figure;
    const auto predicted = [&](const Question::Cost& cost) {
      return beliefs_of(cost, all, by_figure);
    };
    for (const auto& [cost, most] : question_.limits) {
      const std::vector<Belief> beliefs = predicted(cost);
      for (size_t i = 0; i < all.size(); ++i)
        all[i].for_goal +=
            log_chance_below((most - beliefs[i].mean) / std::max(beliefs[i].deviation, 1e-9));
    }
    if (front_.empty()) return;
    const std::vector<Belief> goals = predicted(question_.goal);
    const auto trade_offs = mapped(question_.trade_offs, predicted);
    for (size_t i = 0; i < all.size(); ++i) {
      const Vector hoped = mapped(trade_offs, [&](const std::vector<Belief>& beliefs) {
        return beliefs[i].mean - beliefs[i].deviation / 2;
      });
      all[i].for_front = all[i].for_goal + log_expected_gain(lead_over(front_, hoped), 0.01);
      all[i].for_goal += log_expected_gain(best_ - goals[i].mean, goals[i].deviation);
    }
  }

  /// Each generation is neighbours of the best of the one before.
  void breed(int64_t size) {
    constexpr int generations = 3;
    constexpr size_t parents_of_a_kind = 12;
    DesignGrid::Dice& dice = search_.dice_;
    std::vector<int64_t> parents;
    for (size_t i = 0; i < std::min(tried_.size(), 2 * parents_of_a_kind); ++i)
      parents.push_back(tried_[by_promise_[i]].design);
    for (size_t i = 0; i < parents_of_a_kind && !on_front_.empty(); ++i)
      parents.push_back(on_front_[roll(dice, count_of(on_front_))]);
    std::unordered_set<int64_t> bred;
    for (int generation = 0; generation < generations; ++generation) {
      std::vector<Prospect> born;
      for (int64_t i = 0; i < 4 * size && count_of(born) < size; ++i) {
        const int64_t design =
            generation == 0 && i % 4 == 0
                ? search_.grid_.any_design(dice)
                : search_.grid_.neighbour_of(parents[roll(dice, count_of(parents))], dice);
        if (search_.taken_.count(design) > 0 || !bred.insert(design).second) continue;
        if (const std::optional<Vector>& known = search_.preview_of(design))
          born.push_back({design, search_.grid_.place_of(design), *known});
      }
      if (born.empty()) return;
      appraise(born);
      append(prospects_, born);
      parents.clear();
      const auto add_parents = [&](double Prospect::*worth, size_t count) {
        for (const size_t i :
             highest(prospects_.size(), count, [&](size_t k) { return prospects_[k].*worth; }))
          parents.push_back(prospects_[i].design);
      };
      add_parents(&Prospect::for_goal, parents_of_a_kind);
      if (!front_.empty()) add_parents(&Prospect::for_front, parents_of_a_kind / 3);
    }
  }

  /// Its trial will tell most of what theirs would.
  void discount_the_like_of(const Prospect& taken) {
    for (Prospect& other : prospects_) {
      double likeness = 1;
      for (const auto& [figure, model] : models_) {
        if (model != nullptr)
          likeness = std::min(likeness, model->likeness(taken.place, other.place));
      }
      const double discount = std::log(1 - 0.9 * likeness);
      other.for_goal += discount;
      other.for_front += discount;
    }
  }

  GridSearch& search_;
  const std::vector<Tried>& tried_;
  const Question& question_;
  double best_ = std::nan("");  ///< The goal's least cost among the trials that meet the limits.
  std::vector<Vector> front_;
  std::vector<int64_t> on_front_;
  std::vector<size_t> by_promise_;
  std::vector<const Tried*> fitted_;
  std::vector<Vector> places_;  ///< Of `fitted_`.
  std::map<size_t, const GaussianProcess*> models_;
  std::vector<Prospect> prospects_;
};

GridSearch::GridSearch(DesignGrid grid, Preview preview, uint64_t seed)
    : grid_(std::move(grid)),
      preview_(std::move(preview)),
      dice_(seed),
      on_tour_(grid_.any_design(dice_)) {}

const std::optional<Vector>& GridSearch::preview_of(int64_t design) {
  if (const auto known = previews_.find(design); known != previews_.end()) return known->second;
  if (previews_.size() >= kMostPreviews) previews_.clear();
  return previews_.emplace(design, preview_(design)).first->second;
}

void GridSearch::take(int64_t design, std::vector<int64_t>& round) {
  if (preview_of(design) && taken_.insert(design).second) round.push_back(design);
}

std::vector<int64_t> GridSearch::next_round(const std::vector<Tried>& tried,
                                            const Question& question) {
  const int64_t count =
      tried.empty() ? kFirstRound : std::clamp(count_of(tried) / 24, kLeastRound, kMostRound);
  std::vector<int64_t> round;
  if (tried.empty()) {
    for (const int64_t design : grid_.spread(count, dice_)) take(design, round);
  } else {
    round = Round(*this, tried, question).pick(count);
  }
  int64_t refusals = 0;
  for (int64_t i = 0; i < grid_.size() && count_of(round) < count && refusals < kMostRefusals;
       ++i) {
    on_tour_ = grid_.next_on_tour(on_tour_);
    if (taken_.count(on_tour_) > 0) continue;
    take(on_tour_, round);
    if (!preview_of(on_tour_)) ++refusals;
  }
  return round;
}

}  // namespace npusim
