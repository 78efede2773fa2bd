#pragma once

#include "core/errors.hpp"
#include "core/limits.hpp"

namespace npusim {

/// Refuses, before it starts, a run that would take too long. Compilers tell it how many transfers
/// and blocks of instructions their programs hold.
class EventBudget {
 public:
  /// `advice` says what to change.
  void spend(double events, std::string_view advice) {
    spent_ += events;
    if (spent_ <= limits::kEvents) return;
    fail("this run would simulate {:.2g} events or more, past the limit of {}; {}", spent_,
         with_commas(limits::kEvents), advice);
  }

 private:
  double spent_ = 0;
};

}  // namespace npusim
