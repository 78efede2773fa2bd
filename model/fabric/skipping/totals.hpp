#pragma once

#include <array>
#include <systemc>
#include <variant>
#include <vector>

#include "fabric/tlm/payload_pool.hpp"
#include "results/profile.hpp"

namespace npusim {

/// The modules' running totals, such as bytes moved and time busy. A chip that skips a segment of
/// its job adds to them what that segment would have added.
class Totals {
 public:
  /// The totals' values at one time, or what a segment added to them.
  struct Counts {
    struct Traffic {
      Bytes bytes;
      sc_core::sc_time busy;
    };
    std::array<Traffic, 2> memory;  ///< Behind the chip's socket, for each Direction.
    std::vector<double> of_memory;  ///< What else it counts, such as a DRAM's row hits.
    std::vector<int64_t> others;

    Amounts bytes() const { return {memory[0].bytes.real(), memory[1].bytes.real()}; }
    Counts since(const Counts& earlier) const;
    /// The memory's counts for `times` repeats of this segment, which together move exactly `read`
    /// and `written`. Its other counts are scaled by the bytes.
    Counts memory_repeated(int64_t times, Bytes read, Bytes written) const;
  };

  /// Each total must live as long as the simulation.
  void include(Bytes& total) { others_.emplace_back(&total); }
  void include(sc_core::sc_time& total) { others_.emplace_back(&total); }
  void include_memory(Direction direction, Bytes& bytes, sc_core::sc_time& busy) {
    memory_.at(static_cast<size_t>(direction)) = {&bytes, &busy};
  }
  void include_with_memory(double& total) { of_memory_.push_back(&total); }
  /// How many of `Counts::others` are included so far.
  size_t size() const { return others_.size(); }

  Counts read() const;
  void add(const Counts& gain);
  /// Whether no unit is busy for longer than `time` in a segment with this gain.
  bool fits_within(const Counts& gain, const sc_core::sc_time& time) const;

 private:
  std::array<std::pair<Bytes*, sc_core::sc_time*>, 2> memory_{};
  std::vector<double*> of_memory_;
  std::vector<std::variant<Bytes*, sc_core::sc_time*>> others_;
};

}  // namespace npusim
