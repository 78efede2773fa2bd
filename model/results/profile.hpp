#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace npusim {

/// Two amounts of one kind: bytes read and written, or energy on the chip and outside it.
struct Amounts {
  double first = 0;
  double second = 0;

  double sum() const { return first + second; }
  /// The factors that turn `other` into these. Where `other` has none of an amount, 0.
  Amounts over(Amounts other) const {
    return {other.first > 0 ? first / other.first : 0,
            other.second > 0 ? second / other.second : 0};
  }
  Amounts& operator+=(Amounts other) { return *this = *this + other; }
  friend Amounts operator+(Amounts a, Amounts b) {
    return {a.first + b.first, a.second + b.second};
  }
  friend Amounts operator-(Amounts a, Amounts b) { return a + b * -1; }
  friend Amounts operator*(Amounts a, Amounts b) {
    return {a.first * b.first, a.second * b.second};
  }
  friend Amounts operator*(Amounts a, double factor) { return a * Amounts{factor, factor}; }
};

/// How amounts accrue over one period, which then repeats. It is made of pieces at a steady rate,
/// and keeps loops as loops.
class Profile {
 public:
  /// An interval in which amounts accrue at a steady rate, in amounts a second.
  struct Interval {
    double start = 0;
    double end = 0;
    Amounts rate;
  };

  /// The sum of intervals that may overlap, over a period of `seconds`.
  static Profile overlay_of(const std::vector<Interval>& intervals, double seconds);

  void add(double seconds, Amounts amounts);
  void add(Profile body, int64_t times);

  bool empty() const { return pieces_.empty(); }
  double seconds() const { return seconds_; }
  Amounts total() const { return total_; }
  /// All that accrues from 0 to `time`, which may lie in any period.
  Amounts until(double time) const;
  Amounts mean_rate(double start, double end) const {
    return (until(end) - until(start)) * (1 / (end - start));
  }
  /// The highest mean rate of both amounts together, over any `window` seconds.
  double peak_rate(double window) const;
  /// With every amount times `factors`, and with `rates` added throughout.
  Profile changed(Amounts factors, Amounts rates) const;

 private:
  struct Piece {
    double start = 0;
    Amounts before;
    /// Of one of its `times`.
    double seconds = 0;
    Amounts amounts;
    int64_t times = 1;
    std::shared_ptr<const Profile> body = nullptr;  ///< Null for a steady rate.
  };

  void append(Piece piece);
  void for_each_corner(double offset, double window,
                       const std::function<void(double)>& visit) const;

  std::vector<Piece> pieces_;
  double seconds_ = 0;
  Amounts total_;
};

}  // namespace npusim
