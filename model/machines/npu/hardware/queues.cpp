#include "machines/npu/hardware/queues.hpp"

namespace npusim::npu {
namespace {

constexpr int64_t kLargestReadBurst = 16'384;
constexpr int64_t kWriteBurst = 4096;
constexpr int64_t kWritesOnTheirWay = 16 * kWriteBurst;

}  // namespace

int64_t ReadQueue::burst_for(int64_t total, int64_t capacity, const Parameters& chip) {
  constexpr int64_t usual_bursts = 128;
  const int64_t wanted = std::max(chip.in_atoms(total / usual_bursts), 4 * chip.atom);
  return std::max<int64_t>(std::min({wanted, capacity / 4, kLargestReadBurst}), 1);
}

void ReadQueue::start(const Transfers& transfers, int64_t capacity) {
  requested_ = Cursor(transfers);
  capacity_ = capacity;
  burst_ = burst_for(requested_.total(), capacity, chip_);
  taken_ = 0;
  arrived_before_ = arrived_.value();
  arrivals_.clear();
}

bool ReadQueue::request_one() {
  const int64_t room = std::min(taken_ + capacity_ - requested_.done(), burst_);
  if (requested_.left() == 0 || 2 * room < burst_) return false;
  const Transfer burst = requested_.take(room);
  memory_.move(Direction::read, burst, [this, bytes = burst.bytes] {
    // The hardware uses a burst's first atom while its others still arrive.
    const double turnaround = std::max(chip_.turnaround + 1 - ratio(bytes, chip_.atom), 0.0);
    arrivals_.emplace_back(arrived_.value() + bytes, time_now() + clock_.span(turnaround));
    arrived_.add(bytes);
  });
  return true;
}

void ReadQueue::take_up_to(int64_t done, int64_t whole) {
  for (const int64_t wanted = scaled(requested_.total(), done, whole); taken_ < wanted;) {
    const int64_t next = std::min(wanted, taken_ + burst_);
    arrived_.wait_for(arrived_before_ + next);
    while (arrivals_.front().first < arrived_before_ + next) arrivals_.pop_front();
    wait_until(arrivals_.front().second);
    taken_ = next;
    fill();
  }
}

void WriteQueue::give_up_to(int64_t done, int64_t whole) {
  const int64_t made = scaled(sent_.total(), done, whole);
  // Bursts shrink towards the end, so that the last one adds next to nothing.
  if (made - sent_.done() < std::min(kWriteBurst, sent_.total() - made)) return;
  while (sent_.done() < made) {
    written_.wait_for(ever_sent_ - kWritesOnTheirWay);
    const Transfer burst = sent_.take(std::min(made - sent_.done(), 4 * kWriteBurst));
    ever_sent_ += burst.bytes;
    memory_.move(Direction::write, burst, [this, bytes = burst.bytes] { written_.add(bytes); });
  }
}

}  // namespace npusim::npu
