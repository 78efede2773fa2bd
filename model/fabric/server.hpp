#pragma once

#include <algorithm>
#include <systemc>

namespace npusim {

/// A resource that serves one request at a time, in the order of their arrival.
class Server {
 public:
  /// Gives the time at which the request is done.
  sc_core::sc_time reserve(const sc_core::sc_time& earliest, const sc_core::sc_time& duration) {
    free_at_ = std::max(free_at_, earliest) + duration;
    busy_ += duration;
    return free_at_;
  }

  /// What is reserved, and still lies ahead.
  sc_core::sc_time backlog(const sc_core::sc_time& now) const {
    return std::max(free_at_, now) - now;
  }
  const sc_core::sc_time& busy() const { return busy_; }
  sc_core::sc_time& busy() { return busy_; }

 private:
  sc_core::sc_time free_at_;
  sc_core::sc_time busy_;
};

}  // namespace npusim
