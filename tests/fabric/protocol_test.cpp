// Both sides of the memory sockets against the rules of the TLM-2.0 base protocol.
#include <tlm_utils/peq_with_cb_and_phase.h>
#include <tlm_utils/simple_target_socket.h>

#include "fabric/scripted_initiator.hpp"
#include "fabric/tlm/arbiter.hpp"
#include "fabric/toy_chip.hpp"

namespace npusim {
namespace {

using sc_core::SC_NS;
using sc_core::sc_time;

using Transaction = tlm::tlm_generic_payload;

/// Answers each request in the next of the five ways that the protocol allows, and really copies.
/// It also sends ignorable phases.
class MoodyMemory : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket<MoodyMemory> socket{"socket"};

  explicit MoodyMemory(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_nb_transport_fw(this, &MoodyMemory::forward);
  }

 private:
  tlm::tlm_sync_enum forward(Transaction& payload, tlm::tlm_phase& phase, sc_time& delay) {
    if (phase == tlm::END_RESP) return tlm::TLM_COMPLETED;
    if (payload.is_read()) std::fill_n(payload.get_data_ptr(), payload.get_data_length(), 0xAB);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    // In this order, no response overtakes another.
    const int way = std::array{2, 0, 1, 3, 4}.at(next_way_++ % 5);
    if (way <= 2) later_.notify(payload, remark(), sc_time(1, SC_NS));
    if (way == 0) later_.notify(payload, tlm::END_REQ, sc_time(9, SC_NS));
    if (way <= 2) later_.notify(payload, tlm::BEGIN_RESP, sc_time(10, SC_NS));
    if (way <= 1) return tlm::TLM_ACCEPTED;
    delay = sc_time(9, SC_NS);
    phase = way == 2 ? tlm::END_REQ : tlm::BEGIN_RESP;
    return way == 4 ? tlm::TLM_COMPLETED : tlm::TLM_UPDATED;
  }

  void answer(Transaction& payload, const tlm::tlm_phase& phase) {
    tlm::tlm_phase sent = phase;
    sc_time delay;
    socket->nb_transport_bw(payload, sent, delay);
  }

  tlm_utils::peq_with_cb_and_phase<MoodyMemory> later_{this, &MoodyMemory::answer};
  int next_way_ = 0;
};

/// Asks for `count` accesses of 1,000 bytes at once.
void ask(MemoryPort& port, Direction direction, int count, Counter& done) {
  for (int i = 0; i < count; ++i)
    port.request({direction, Bytes(0), Bytes(1000)}, [&] { done.add(); });
}

template <typename Memory>
struct OneMaster : ToyChip {
  OneMaster(const sc_core::sc_module_name& name, RunContext& context) : ToyChip(name, context) {
    context.connect(port.socket, memory.socket);
  }
  void run_job() override {
    for (int pair = 0; pair < 10; ++pair) {
      ask(port, Direction::write, 1, done);
      ask(port, Direction::read, 1, done);
    }
    done.wait_for(20);
  }

  MemoryPort port{"port"};
  Memory memory{"moody"};
};

TEST(MemoryPort, HandlesEveryLegalAnswer) {
  EXPECT_EQ(simulate<OneMaster<MoodyMemory>>().bytes("chip.monitor0.checked_bytes"), Bytes(20'000));
}

/// Ends a request on the backward path, and then again by its return value.
struct StammeringMemory : sc_core::sc_module {
  explicit StammeringMemory(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_nb_transport_fw(this, &StammeringMemory::forward);
  }
  tlm::tlm_sync_enum forward(Transaction& payload, tlm::tlm_phase& phase, sc_time& delay) {
    phase = tlm::END_REQ;
    socket->nb_transport_bw(payload, phase, delay);
    return tlm::TLM_UPDATED;
  }

  tlm_utils::simple_target_socket<StammeringMemory> socket{"socket"};
};

TEST(ProtocolMonitor, CatchesAPhaseOutOfOrder) {
  EXPECT_THAT(refusal<SimulationError>([] { simulate<OneMaster<StammeringMemory>>(); }),
              HasSubstr("a phase out of order"));
}

/// 200 reads and 200 writes, which is more than any queue holds.
struct TwoMasters : ToyChip {
  TwoMasters(const sc_core::sc_module_name& name, RunContext& context) : ToyChip(name, context) {
    context.connect(reader.socket, arbiter.socket);
    context.connect(writer.socket, arbiter.socket);
  }
  tlm::tlm_initiator_socket<>* memory_socket() override { return &arbiter.out.socket; }
  void run_job() override {
    ask(reader, Direction::read, 200, done);
    ask(writer, Direction::write, 200, done);
    done.wait_for(400);
  }

  MemoryPort reader{"reader"};
  MemoryPort writer{"writer"};
  Arbiter arbiter{"arbiter", 100};
};

/// One request from a scripted initiator, and then one that finds the arbiter's only slot taken.
struct LateMaster : ToyChip {
  LateMaster(const sc_core::sc_module_name& name, RunContext& context) : ToyChip(name, context) {
    context.connect(master.socket, arbiter.socket);
  }
  tlm::tlm_initiator_socket<>* memory_socket() override { return &arbiter.out.socket; }
  void run_job() override {
    master.send(first, tlm::BEGIN_REQ, ns(50));
    master.send(first, remark(), ns(50));
    wait(ns(200));
    master.send(second, tlm::BEGIN_REQ, ns(300));
    master.send(first, remark());
    master.send(first, tlm::END_RESP, ns(10));
    wait(ns(1000));
    master.send(second, tlm::END_RESP);
    ASSERT_EQ(master.responses.size(), 2);
    EXPECT_NEAR(master.responses[0] / ns(1), 50 + 100, 0.1);
    EXPECT_NEAR(master.responses[1] / ns(1), 200 + 300 + 100, 0.1);
  }

  ScriptedInitiator master{"master"};
  Arbiter arbiter{"arbiter", 1};
  WordAccess first{tlm::TLM_READ_COMMAND};
  WordAccess second{tlm::TLM_READ_COMMAND};
};

TEST(MemoryTarget, WaitsForAnnotatedDelaysAndIgnoresIgnorablePhases) {
  DdrParameters ddr{1e12, 1e12, 0, 0, 100e-9};
  ddr.ddr_queue = 1;
  EXPECT_EQ(simulate<LateMaster>(ddr).bytes("memory.read_bytes"), Bytes(8));
}

double cycles_through(DdrParameters ddr) {
  ddr.ddr_queue = 64;
  const Statistics statistics = simulate<TwoMasters>(ddr);
  EXPECT_EQ(statistics.bytes("monitor2.checked_bytes"), Bytes(400'000));
  EXPECT_EQ(statistics.bytes("memory.written_bytes"), Bytes(200'000));
  return statistics.number("cycles");
}

TEST(Ddr, TakesItsLatencyAndItsBandwidthsTime) {
  EXPECT_NEAR(cycles_through({10e9, 1e12, 0, 0, 100e-9}), 20'000 + 100, 1);
  EXPECT_NEAR(cycles_through({10e9, 1e12, 0, 5e9, 0}), 40'000, 1);
  EXPECT_NEAR(cycles_through({1e12, 1e12, 10e9, 0, 0}), 40'000, 1);
  EXPECT_NEAR(cycles_through({1e12, 1e12, 10e9, 2e9, 0}), 50'000, 1);
}

}  // namespace
}  // namespace npusim
