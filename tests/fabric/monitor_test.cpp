// Each fault is committed on purpose, and the protocol monitor must name it.
#include <cstring>

#include "fabric/scripted_initiator.hpp"
#include "fabric/tlm/protocol_monitor.hpp"
#include "fabric/toy_chip.hpp"

namespace npusim {
namespace {

using sc_core::sc_time;
using tlm::TLM_READ_COMMAND;
using tlm::TLM_WRITE_COMMAND;

/// A scripted initiator and a careless target with two registers, and the monitor between them.
struct MonitorBench : ToyChip {
  using Script = std::function<void(MonitorBench&)>;

  MonitorBench(const sc_core::sc_module_name& name, RunContext& context, Script script)
      : ToyChip(name, context), monitor("monitor", context), script(std::move(script)) {
    initiator.socket.bind(monitor.in);
    monitor.out.bind(target);
    monitor.watch_registers(registers.size());
    target.register_nb_transport_fw(this, &MonitorBench::answer);
    target.register_b_transport(this, &MonitorBench::access);
    target.register_transport_dbg(this, &MonitorBench::debug);
  }
  void run_job() override { script(*this); }

  tlm::tlm_sync_enum answer(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_phase& phase,
                            sc_time& /*delay*/) {
    if (!ends_any_phase) return tlm::TLM_ACCEPTED;
    phase = tlm::END_REQ;
    return tlm::TLM_UPDATED;
  }
  void reply(tlm::tlm_generic_payload& payload, tlm::tlm_phase phase, sc_time delay = {}) {
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    target->nb_transport_bw(payload, phase, delay);
  }

  /// Moves the whole word at once, whatever the streaming width, byte enables and delay say.
  void access(tlm::tlm_generic_payload& payload, sc_time& /*delay*/) {
    copy(payload);
    payload.set_response_status(response);
  }
  unsigned debug(tlm::tlm_generic_payload& payload) {
    if (!has_debug) return 0;
    copy(payload);
    if (payload.is_write()) on_debug_write();
    return payload.get_data_length();
  }
  void copy(tlm::tlm_generic_payload& payload) {
    if (payload.get_address() >= registers.size()) return;
    unsigned char* const place = &registers.at(payload.get_address());
    if (payload.is_read()) std::memcpy(payload.get_data_ptr(), place, payload.get_data_length());
    if (payload.is_write()) std::memcpy(place, payload.get_data_ptr(), payload.get_data_length());
  }

  ScriptedInitiator initiator{"initiator"};
  ProtocolMonitor monitor;
  tlm_utils::passthrough_target_socket<MonitorBench> target{"target"};
  Script script;
  WordAccess read{TLM_READ_COMMAND};
  WordAccess write{TLM_WRITE_COMMAND, 0, 0xaabbccdd};

  std::array<unsigned char, 8> registers{1, 2, 3, 4, 5, 6, 7, 8};
  tlm::tlm_response_status response = tlm::TLM_OK_RESPONSE;
  bool ends_any_phase = false;
  bool has_debug = true;
  std::function<void()> on_debug_write = [] {};
};

void expect_breach(const std::string& breach, const MonitorBench::Script& script) {
  EXPECT_THAT(refusal<SimulationError>([&] { simulate<MonitorBench>({}, script); }),
              HasSubstr(breach));
}

TEST(ProtocolMonitor, LetsLawfulTrafficPass) {
  expect_breach("(accepted)", [](MonitorBench& bench) {
    bench.initiator.send(bench.write, tlm::BEGIN_REQ);
    bench.initiator.send(bench.write, remark());
    bench.reply(bench.write, remark());
    bench.reply(bench.write, tlm::BEGIN_RESP);
    bench.initiator.send(bench.write, tlm::END_RESP);
    bench.write.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
    bench.initiator.call(bench.write);
    bench.initiator.call(bench.read, ns(5));
    EXPECT_EQ(bench.read.word, bench.write.word);
    EXPECT_EQ(bench.initiator.socket->transport_dbg(bench.write), 4);
  });
}

TEST(ProtocolMonitor, CatchesAnIgnorablePhaseThatIsTakenForAnother) {
  expect_breach("a request before the last one ended", [](MonitorBench& bench) {
    bench.initiator.send(bench.write, tlm::BEGIN_REQ);
    bench.reply(bench.write, remark());
    bench.initiator.send(bench.read, tlm::BEGIN_REQ);
  });
  expect_breach("an ignorable phase that was not ignored", [](MonitorBench& bench) {
    bench.initiator.send(bench.write, tlm::BEGIN_REQ);
    bench.ends_any_phase = true;
    bench.initiator.send(bench.write, remark());
  });
  expect_breach("an ignorable phase outside a transaction",
                [](MonitorBench& bench) { bench.reply(bench.write, remark()); });
}

TEST(ProtocolMonitor, CatchesAnAnnotatedDelayThatIsIgnored) {
  expect_breach("a request before the last one ended", [](MonitorBench& bench) {
    bench.initiator.send(bench.write, tlm::BEGIN_REQ);
    bench.reply(bench.write, tlm::END_REQ, ns(5));
    bench.initiator.send(bench.read, tlm::BEGIN_REQ);
  });
  expect_breach("before the annotated time", [](MonitorBench& bench) {
    bench.initiator.send(bench.write, tlm::BEGIN_REQ, ns(5));
    bench.reply(bench.write, tlm::END_REQ);
  });
  expect_breach("took effect before its annotated delay",
                [](MonitorBench& bench) { bench.initiator.call(bench.write, ns(5)); });
}

TEST(ProtocolMonitor, CatchesDataThatIsNotLeftAlone) {
  expect_breach("write data that changed", [](MonitorBench& bench) {
    bench.initiator.send(bench.write, tlm::BEGIN_REQ);
    bench.reply(bench.write, tlm::BEGIN_RESP);
    ++bench.write.word;
    bench.initiator.send(bench.write, tlm::END_RESP);
  });
  expect_breach("an attribute that changed", [](MonitorBench& bench) {
    bench.initiator.send(bench.read, tlm::BEGIN_REQ);
    bench.read.set_data_length(2);
    bench.reply(bench.read, tlm::END_REQ);
  });
  for (const tlm::tlm_command other : {TLM_READ_COMMAND, TLM_WRITE_COMMAND}) {
    expect_breach("a read that shares its buffer", [&](MonitorBench& bench) {
      bench.write.set_command(other);
      bench.initiator.send(bench.write, tlm::BEGIN_REQ);
      bench.reply(bench.write, tlm::END_REQ);
      bench.read.set_data_ptr(bench.write.get_data_ptr() + 3);
      bench.read.set_data_length(1);
      bench.initiator.send(bench.read, tlm::BEGIN_REQ);
    });
  }
}

TEST(ProtocolMonitor, CatchesRegistersThatMoveTheWrongBytes) {
  std::array<unsigned char, 2> enables{TLM_BYTE_ENABLED, TLM_BYTE_DISABLED};
  for (const auto access : {&MonitorBench::read, &MonitorBench::write}) {
    expect_breach("beyond its streaming width", [&](MonitorBench& bench) {
      (bench.*access).set_streaming_width(1);
      bench.initiator.call(bench.*access);
    });
    expect_breach("a disabled byte", [&](MonitorBench& bench) {
      (bench.*access).set_byte_enable_ptr(enables.data());
      (bench.*access).set_byte_enable_length(enables.size());
      bench.initiator.call(bench.*access);
    });
    expect_breach("an accepted access to no register", [&](MonitorBench& bench) {
      (bench.*access).set_address(8);
      bench.initiator.call(bench.*access);
    });
  }
  expect_breach("a refused access that took effect", [](MonitorBench& bench) {
    bench.response = tlm::TLM_BURST_ERROR_RESPONSE;
    bench.initiator.call(bench.write);
  });
}

TEST(ProtocolMonitor, CatchesFaultyDebugTransport) {
  expect_breach("registers with no debug transport", [](MonitorBench& bench) {
    bench.has_debug = false;
    bench.initiator.call(bench.read);
  });
  expect_breach("debug transport with a side effect", [](MonitorBench& bench) {
    bench.on_debug_write = [&] { bench.registers.back() = 0; };
    bench.initiator.socket->transport_dbg(bench.write);
  });
  expect_breach("debug transport that waited", [](MonitorBench& bench) {
    bench.on_debug_write = [] { sc_core::wait(ns(1)); };
    bench.initiator.socket->transport_dbg(bench.write);
  });
  expect_breach("counts bytes of no register", [](MonitorBench& bench) {
    bench.read.set_address(8);
    bench.initiator.socket->transport_dbg(bench.read);
  });
}

}  // namespace
}  // namespace npusim
