// Both sides of the memory sockets against the rules of the TLM-2.0 base protocol.
#include <tlm_utils/peq_with_cb_and_phase.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include "fabric/arbiter.hpp"
#include "fabric/ddr.hpp"
#include "fabric/simulation.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

using sc_core::SC_NS;
using sc_core::sc_time;
using sc_core::sc_time_stamp;
using Transaction = tlm::tlm_generic_payload;

/// Stands between two sockets, and fails the test on a phase out of order or two open requests or
/// responses.
class Monitor : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket<Monitor> in{"in"};
  tlm_utils::simple_initiator_socket<Monitor> out{"out"};
  int completed = 0;

  explicit Monitor(const sc_core::sc_module_name& name) : sc_module(name) {
    in.register_nb_transport_fw(this, &Monitor::forward);
    out.register_nb_transport_bw(this, &Monitor::backward);
  }

 private:
  tlm::tlm_sync_enum forward(Transaction& payload, tlm::tlm_phase& phase, sc_time& delay) {
    EXPECT_TRUE(phase == tlm::BEGIN_REQ || phase == tlm::END_RESP);
    see(payload, phase, delay);
    return returned(out->nb_transport_fw(payload, phase, delay), payload, phase, delay);
  }

  tlm::tlm_sync_enum backward(Transaction& payload, tlm::tlm_phase& phase, sc_time& delay) {
    EXPECT_TRUE(phase == tlm::END_REQ || phase == tlm::BEGIN_RESP);
    see(payload, phase, delay);
    return returned(in->nb_transport_bw(payload, phase, delay), payload, phase, delay);
  }

  tlm::tlm_sync_enum returned(tlm::tlm_sync_enum status, Transaction& payload,
                              const tlm::tlm_phase& phase, const sc_time& delay) {
    if (status == tlm::TLM_UPDATED) see(payload, phase, delay);
    if (status == tlm::TLM_COMPLETED && phases_.count(&payload) > 0)
      see(payload, tlm::END_RESP, delay);
    return status;
  }

  void see(Transaction& payload, const tlm::tlm_phase& phase, const sc_time& delay) {
    const sc_time at = sc_time_stamp() + delay;
    EXPECT_GT(unsigned{phase}, phases_[&payload]);
    phases_[&payload] = phase;
    if (phase == tlm::BEGIN_REQ) {
      EXPECT_TRUE(payload.has_mm() &&
                  payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE);
      EXPECT_TRUE(request_ == nullptr && at >= request_ended_);
      request_ = &payload;
    } else if (request_ == &payload) {
      request_ = nullptr;
      request_ended_ = at;
    }
    if (phase == tlm::BEGIN_RESP) {
      EXPECT_TRUE(response_ == nullptr && at >= response_ended_);
      response_ = &payload;
    }
    if (phase != tlm::END_RESP) return;
    if (response_ == &payload) response_ended_ = at;
    if (response_ == &payload) response_ = nullptr;
    EXPECT_TRUE(payload.is_response_ok());
    phases_.erase(&payload);
    ++completed;
  }

  std::map<Transaction*, unsigned> phases_;
  Transaction* request_ = nullptr;
  Transaction* response_ = nullptr;
  sc_time request_ended_;
  sc_time response_ended_;
};

/// Answers each request in the next of the five ways that the protocol allows, and really copies.
class MoodyMemory : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket<MoodyMemory> socket{"socket"};

  explicit MoodyMemory(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_nb_transport_fw(this, &MoodyMemory::forward);
  }

 private:
  tlm::tlm_sync_enum forward(Transaction& payload, tlm::tlm_phase& phase, sc_time& delay) {
    if (phase == tlm::END_RESP) return tlm::TLM_COMPLETED;
    std::fill_n(payload.get_data_ptr(), payload.get_data_length(), 0xAB);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    // In this order, no response overtakes another.
    const int way = std::array{2, 0, 1, 3, 4}.at(next_way_++ % 5);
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

/// A port that asks for everything at once when the run starts.
class Reader : public sc_core::sc_module {
 public:
  MemoryPort port{"port"};
  Monitor monitor{"monitor"};
  int done = 0;

  SC_HAS_PROCESS(Reader);
  Reader(const sc_core::sc_module_name& name, int count, Direction direction = Direction::read)
      : sc_module(name), count_(count), direction_(direction) {
    port.socket.bind(monitor.in);
    SC_METHOD(ask);
  }

 private:
  void ask() {
    for (int i = 0; i < count_; ++i)
      port.request({direction_, Bytes(0), Bytes(1000)}, [this] { ++done; });
  }

  int count_;
  Direction direction_;
};

TEST(MemoryPort, HandlesEveryLegalAnswer) {
  Simulation simulation;
  Reader reader("reader", 20);
  MoodyMemory memory("memory");
  reader.monitor.out.bind(memory.socket);
  simulation.run([&] { return reader.done == 20; });
  EXPECT_EQ(reader.monitor.completed, 20);
}

/// Cycles at 1 GHz for 200 reads and 200 writes of 1,000 bytes, which is more than any queue holds.
int64_t cycles_through(const DdrParameters& parameters) {
  Simulation simulation;
  const Clock clock(Hertz(1'000'000'000));
  Reader reader("reader", 200);
  Reader writer("writer", 200, Direction::write);
  Arbiter arbiter("arbiter", 100);
  Monitor monitor("monitor");
  Ddr ddr("ddr", parameters, clock);
  reader.monitor.out.bind(arbiter.socket);
  writer.monitor.out.bind(arbiter.socket);
  arbiter.out.socket.bind(monitor.in);
  monitor.out.bind(ddr.socket);
  simulation.run([&] { return reader.done + writer.done == 400; });
  EXPECT_EQ(monitor.completed, 400);
  EXPECT_EQ(ddr.moved(Direction::write), Bytes(200'000));
  return clock.now().count();
}

TEST(Ddr, TakesItsLatencyAndItsBandwidthsTime) {
  EXPECT_NEAR(cycles_through({10e9, 1e12, 0, 0, 100e-9}), 20'000 + 100, 1);
  EXPECT_NEAR(cycles_through({10e9, 1e12, 0, 5e9, 0}), 40'000, 1);
  EXPECT_NEAR(cycles_through({1e12, 1e12, 10e9, 0, 0}), 40'000, 1);
  EXPECT_NEAR(cycles_through({1e12, 1e12, 10e9, 2e9, 0}), 50'000, 1);
}

}  // namespace
}  // namespace npusim
