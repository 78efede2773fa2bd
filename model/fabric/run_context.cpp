#include "fabric/run_context.hpp"

#include "fabric/tlm/protocol_monitor.hpp"

namespace npusim {

void RunContext::connect(tlm::tlm_initiator_socket<>& initiator, TargetSocket& target) {
  if (!checks_protocol_) return initiator.bind(target);
  auto monitor =
      std::make_unique<ProtocolMonitor>(fmt::format("monitor{}", monitors_.size()).c_str(), *this);
  initiator.bind(monitor->in);
  monitor->out.bind(target);
  monitors_.push_back(std::move(monitor));
}

void RunContext::add(Statistic statistic, Reader read) {
  declared_.emplace_back(std::move(statistic), std::move(read));
}

Statistics RunContext::read_statistics() const {
  Statistics statistics;
  for (auto [statistic, read] : declared_) {
    statistic.values = read();
    statistics.add(std::move(statistic));
  }
  return statistics;
}

}  // namespace npusim
