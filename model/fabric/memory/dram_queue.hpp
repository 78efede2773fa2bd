#pragma once

#include <vector>

#include "fabric/memory/dram_banks.hpp"

namespace npusim {

/// The runs of bursts that a channel has queued in one direction, oldest first. Every burst of a
/// strided transfer passes through here singly, so it keeps which banks have runs and row hits, and
/// the scheduler need not look at each run.
class DramQueue {
 public:
  /// Neighbouring bursts within a stripe.
  struct Run {
    int64_t first = 0;
    int64_t since = 0;  ///< The clock from which it is queued.
    int64_t request = 0;
    int64_t count = 0;
    DramBanks::Place place;  ///< Of its first burst.
  };

  explicit DramQueue(int64_t depth) : runs_(kSlack * depth) {}

  size_t size() const { return end_ - begin_; }
  Run& operator[](size_t index) { return runs_[begin_ + index]; }
  Run& newest() { return runs_[end_ - 1]; }

  /// A bit for each bank in which a run begins.
  uint64_t banks() const { return present_.bits; }
  /// The same for runs whose row is open.
  uint64_t banks_with_hits() const { return hits_.bits; }

  void push(const Run& run, const DramBanks& banks) {
    if (end_ == runs_.size()) {
      end_ = std::copy(runs_.begin() + static_cast<int64_t>(begin_), runs_.end(), runs_.begin()) -
             runs_.begin();
      begin_ = 0;
    }
    runs_[end_++] = run;
    enter(run, banks);
  }
  /// Call `leave` before a run is served, and then `enter` for what is left of it, or `erase`.
  void leave(const Run& run, const DramBanks& banks) { count(run.place, banks, -1); }
  void enter(const Run& run, const DramBanks& banks) { count(run.place, banks, 1); }
  void erase(size_t index) {
    for (size_t at = begin_++ + index; at >= begin_; --at) runs_[at] = runs_[at - 1];
  }

  /// Call it when rows have been opened or closed in the `changed` banks.
  void recount_hits(uint64_t changed, const DramBanks& banks) {
    for (uint64_t left = changed & present_.bits; left != 0; left &= left - 1) {
      const int bank = __builtin_ctzll(left);
      int hits = 0;
      for (size_t at = begin_; at < end_; ++at)
        hits += static_cast<int>(runs_[at].place.bank == bank) &
                static_cast<int>(banks.is_open(runs_[at].place));
      hits_.add(bank, hits - hits_.counts[bank]);
    }
  }

 private:
  /// Runs move to the front of the storage once in so many fillings.
  static constexpr int64_t kSlack = 4;

  struct PerBank {
    std::array<int, DramDevice::kMostBanks> counts{};
    uint64_t bits = 0;  ///< Of those whose count is not 0.

    void add(int bank, int change) {
      const uint64_t any = (counts[bank] += change) != 0 ? 1 : 0;
      bits = (bits & ~(uint64_t{1} << bank)) | any << bank;
    }
  };

  void count(DramBanks::Place place, const DramBanks& banks, int change) {
    present_.add(place.bank, change);
    hits_.add(place.bank, banks.is_open(place) ? change : 0);
  }

  std::vector<Run> runs_;
  size_t begin_ = 0;
  size_t end_ = 0;
  PerBank present_;
  PerBank hits_;
};

}  // namespace npusim
