#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "fabric/memory/dram_queue.hpp"
#include "fabric/memory/other_masters.hpp"

namespace npusim {

/// One channel's queues and scheduler, with open pages. It takes one burst a clock, in order, into
/// a queue of reads or one of writes. Of each bank it considers the oldest row hit, or else the
/// oldest burst, and serves the one that can go first. Writes are drained in batches. Neighbouring
/// bursts are served together where nothing could come between them.
class DramChannel {
 public:
  /// Reports that `bursts` of a request are answered at `clock`: a read's when its data has
  /// arrived, and a write's when it is queued.
  using Answer = std::function<void(int64_t request, int64_t bursts, int64_t clock)>;

  DramChannel(const DdrParameters& ddr, DramCounts& counts, Answer answer);

  /// Runs must be offered in the order of their `since` clocks.
  void offer(const BurstRun& run);
  /// Serves the bursts whose order no offer after `now` could change. Gives the clock at which to
  /// call again, or nothing once all the chip's bursts are answered.
  std::optional<int64_t> advance(int64_t now);
  /// Serves all that is left. Gives the clock of the last command.
  int64_t drain();

 private:
  struct Queue {
    DramQueue runs;
    int64_t bursts = 0;
    /// The last bursts to leave: how many, and when the last of them did.
    int64_t left = 0;
    int64_t left_at = 0;
  };
  struct Pick {
    size_t index = 0;
    DramBanks::Slot slot;
  };

  Queue& queue_of(bool writes) { return queues_[writes ? 1 : 0]; }
  bool is_empty() const { return queues_[0].bursts + queues_[1].bursts == 0; }
  int64_t room_at(const Queue& queue, int64_t taken) const;
  int64_t left_in_stripe(int64_t burst) const {
    return device_.stripe_bursts() - (burst & (device_.stripe_bursts() - 1));
  }
  bool continues(const DramQueue::Run& run, const BurstRun& offer) const {
    return !offer.goes_singly && run.request == offer.request &&
           run.first + run.count == offer.first && run.count < left_in_stripe(run.first);
  }
  BurstRun* next_offer();
  bool admit(int64_t horizon);
  void enqueue(BurstRun& offer, int64_t bursts, int64_t from);
  Pick pick();
  Pick decide();
  int64_t most_at_once();
  void draw_in(const DramQueue::Run& run, int64_t most);
  void serve(const Pick& pick);
  void recount_hits(uint64_t banks);
  void book_gap(const DramBanks::Slot& slot);

  const DramDevice& device_;
  int64_t depth_;
  int64_t pace_;
  DramCounts& counts_;
  Answer answer_;
  DramBanks banks_;

  std::deque<BurstRun> offers_;
  int64_t offered_until_ = -1;  ///< The burst after the chip's last offer.
  OtherMasters others_;
  BurstRun others_offer_;
  int64_t chips_turn_ = 0;  ///< Bursts that the chip may queue before other masters go again.
  int64_t next_offer_at_ = 0;
  int64_t write_data_until_ = 0;

  std::array<Queue, 2> queues_;
  bool drains_writes_ = false;
  int64_t mode_since_ = 0;

  int64_t unanswered_ = 0;  ///< Bursts of the chip.
  int64_t waiting_since_ = 0;
  int64_t last_command_ = 0;
  int64_t booked_until_ = 0;
  std::pair<int64_t, int64_t> last_refresh_;
};

}  // namespace npusim
