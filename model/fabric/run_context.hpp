#pragma once

#include <functional>
#include <memory>
#include <tlm>

#include "core/containers.hpp"
#include "fabric/probe.hpp"
#include "fabric/skipping/totals.hpp"
#include "fabric/traffic_log.hpp"
#include "fabric/watchdog.hpp"
#include "results/request_log.hpp"
#include "results/statistics.hpp"

namespace npusim {

/// All that a module gets from the simulation around it. It must outlive the modules.
class RunContext {
 public:
  using TargetSocket = tlm::tlm_initiator_socket<>::base_target_socket_type;

  explicit RunContext(Hertz frequency, Timeline* timeline = nullptr, bool checks_protocol = false)
      : clock(frequency), timeline_(timeline), checks_protocol_(checks_protocol) {}

  const Clock clock;
  Watchdog watchdog;
  RequestLog* requests = nullptr;  ///< Null unless they are recorded.
  /// Whether anything looks at where in DDR a request's bytes lie. Otherwise a DMA need not say.
  bool follows_addresses = false;
  bool is_long = false;  ///< Enough to be worth skipping in.
  /// Whether the chip may skip a segment of its job that repeats one which it has simulated. It
  /// then lets that segment's time pass in one wait, and adds to `totals` and `skipped`.
  bool may_skip = false;
  /// Whether it may take a segment from an earlier simulation, where that is exact.
  bool may_remember = false;
  /// The shortest segment that takes the same time whenever it comes, as a DRAM's refreshes then
  /// average out.
  sc_core::sc_time shortest_repeat;
  Totals totals;
  Cycles skipped;
  /// Skipped cycles that have yet to pass on the kernel's clock, as the chip has not been idle
  /// since.
  Cycles owed;
  TrafficLog traffic;  ///< Over `job_time()`. A chip that skips adds to it too.

  /// How far the job has come.
  sc_core::sc_time job_time() const { return time_now() + clock.span(owed); }

  Probe probe(const std::string& track) const { return {timeline_, track, clock}; }

  /// Binds two approximately timed sockets, through a protocol monitor if the run asks for one.
  void connect(tlm::tlm_initiator_socket<>& initiator, TargetSocket& target);

  /// Declares a statistic of `module`. `read` is called once the simulation has ended. It gives a
  /// Quantity or a double, or a vector of them with one for each step of the program.
  template <typename Read>
  void declare(const sc_core::sc_object& module, std::string_view name, Statistic::Unit unit,
               std::string_view meaning, Read read) {
    add({fmt::format("{}.{}", module.name(), name), unit, std::string(meaning), {}},
        [read] { return values_of(read()); });
  }
  /// Declares one of the categories that share out the job's cycles among them.
  template <typename Read>
  void declare_category(const CategoryName& category, Read read) {
    add({fmt::format("{}{}", kCategoryPrefix, category.name),
         Statistic::Unit::cycles,
         std::string(category.meaning),
         {}},
        [read] { return values_of(read()); });
  }

  Statistics read_statistics() const;

 private:
  using Reader = std::function<std::vector<double>()>;

  static std::vector<double> values_of(double value) { return {value}; }
  static std::vector<double> values_of(std::vector<double> values) { return values; }
  template <typename Unit>
  static std::vector<double> values_of(Quantity<Unit> value) {
    return {value.real()};
  }
  template <typename Unit>
  static std::vector<double> values_of(const std::vector<Quantity<Unit>>& values) {
    return mapped(values, [](Quantity<Unit> value) { return value.real(); });
  }

  void add(Statistic statistic, Reader read);

  Timeline* timeline_;
  bool checks_protocol_;
  std::vector<std::pair<Statistic, Reader>> declared_;
  std::vector<std::unique_ptr<sc_core::sc_module>> monitors_;
};

}  // namespace npusim
