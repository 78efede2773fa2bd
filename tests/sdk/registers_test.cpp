// The device's registers, behind the protocol monitor. Each test needs a process of its own.
#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <gtest/gtest.h>
#include <tlm_utils/simple_target_socket.h>

#include "fabric/scripted_initiator.hpp"
#include "fabric/tlm/protocol_monitor.hpp"
#include "gpnpu-sim/device.hpp"

namespace gpnpu_sim {
namespace {

using npusim::ns;
using npusim::WordAccess;
using sc_core::sc_time;
using sc_core::sc_time_stamp;
using tlm::TLM_READ_COMMAND;
using tlm::TLM_WRITE_COMMAND;

struct Board : sc_core::sc_module {
  explicit Board(const sc_core::sc_module_name& name) : sc_module(name) {
    memory.register_b_transport(this, &Board::serve);
    npu.memory.bind(memory);
    npu.interrupt(interrupt);
    cpu.socket.bind(monitor.in);
    monitor.out.bind(npu.registers);
    monitor.watch_registers(Gpnpu::kJobs + 4);
  }
  void serve(tlm::tlm_generic_payload& payload, sc_time& /*delay*/) {
    lowest_address = std::min<std::uint64_t>(lowest_address, payload.get_address());
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  std::uint32_t read(std::uint64_t offset, const sc_time& delay = {}) {
    WordAccess access(TLM_READ_COMMAND, offset);
    sc_core::wait(cpu.call(access, delay));
    return access.word;
  }
  bool write(std::uint64_t offset, std::uint32_t value) {
    WordAccess access(TLM_WRITE_COMMAND, offset, value);
    cpu.call(access);
    return access.is_response_ok();
  }
  void finish_a_job() {
    write(Gpnpu::kControl, Gpnpu::kStart);
    sc_core::wait(interrupt.posedge_event());
  }

  Gpnpu npu{"npu", load_config("qc_u"), load_workload("resnet18"), Gpnpu::Timed::loosely};
  npusim::RunContext context{npusim::Hertz(1'000'000'000)};
  npusim::ProtocolMonitor monitor{"monitor", context};
  npusim::ScriptedInitiator cpu{"cpu"};
  tlm_utils::simple_target_socket<Board> memory{"memory"};
  sc_core::sc_signal<bool> interrupt;
  std::uint64_t lowest_address = UINT64_MAX;
};

void drive(const std::function<void(Board&)>& script) {
  Board board("board");
  bool reached_the_end = false;
  sc_core::sc_spawn([&] {
    script(board);
    reached_the_end = true;
  });
  sc_core::sc_start();
  EXPECT_TRUE(reached_the_end);
}

TEST(Registers, RefuseAllButWholeWords) {
  drive([](Board& board) {
    const auto answer = [&](std::uint64_t offset, unsigned length, unsigned width,
                            unsigned char* enable = nullptr) {
      WordAccess access(TLM_WRITE_COMMAND, offset, 0x01020304);
      access.set_data_length(length);
      access.set_streaming_width(width);
      access.set_byte_enable_ptr(enable);
      access.set_byte_enable_length(1);
      board.cpu.call(access);
      return access.get_response_status();
    };
    unsigned char disabled = TLM_BYTE_DISABLED;
    EXPECT_EQ(answer(Gpnpu::kBaseLow, 4, 1), tlm::TLM_BURST_ERROR_RESPONSE);
    EXPECT_EQ(answer(Gpnpu::kBaseLow, 2, 2), tlm::TLM_BURST_ERROR_RESPONSE);
    EXPECT_EQ(answer(Gpnpu::kBaseLow, 4, 4, &disabled), tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
    EXPECT_EQ(answer(Gpnpu::kBaseLow + 1, 4, 4), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    EXPECT_EQ(answer(Gpnpu::kJobs + 4, 4, 4), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    EXPECT_EQ(answer(Gpnpu::kJobs, 4, 4), tlm::TLM_COMMAND_ERROR_RESPONSE);
    EXPECT_EQ(board.read(Gpnpu::kBaseLow), 0);
    for (const unsigned width : {0, 4, 8})
      EXPECT_EQ(answer(Gpnpu::kBaseLow, 4, width), tlm::TLM_OK_RESPONSE);
    EXPECT_EQ(board.read(Gpnpu::kBaseLow), 0x01020304);
  });
}

TEST(Registers, ActWhenTheAnnotatedDelayHasPassed) {
  drive([](Board& board) {
    board.write(Gpnpu::kControl, Gpnpu::kStart);
    EXPECT_EQ(board.read(Gpnpu::kStatus, ns(1)), Gpnpu::kBusy);
    EXPECT_EQ(board.read(Gpnpu::kStatus, ns(1e9)), Gpnpu::kDone);
    const sc_time due = sc_time_stamp() + ns(500);
    WordAccess clear(TLM_WRITE_COMMAND, Gpnpu::kStatus, Gpnpu::kDone);
    board.cpu.call(clear, ns(500));
    sc_core::wait(board.interrupt.negedge_event());
    EXPECT_EQ(sc_time_stamp(), due);
  });
}

TEST(Registers, ARefusedStartLeavesTheJobWhereItIs) {
  drive([](Board& board) {
    board.write(Gpnpu::kBaseHigh, 1);
    EXPECT_TRUE(board.write(Gpnpu::kControl, Gpnpu::kStart));
    board.write(Gpnpu::kBaseHigh, 0);
    EXPECT_FALSE(board.write(Gpnpu::kControl, Gpnpu::kStart));
    sc_core::wait(board.interrupt.posedge_event());
    EXPECT_GE(board.lowest_address, std::uint64_t{1} << 32);
  });
}

TEST(Registers, KeepTheBaseProtocolWithoutBlocking) {
  drive([](Board& board) {
    WordAccess write(TLM_WRITE_COMMAND, Gpnpu::kBaseLow, 7);
    WordAccess read(TLM_READ_COMMAND, Gpnpu::kBaseLow);
    board.cpu.send(write, tlm::BEGIN_REQ, ns(10));
    board.cpu.send(write, npusim::remark(), ns(10));
    EXPECT_EQ(board.read(Gpnpu::kBaseLow), 0);
    sc_core::wait(ns(20));
    board.cpu.send(read, tlm::BEGIN_REQ);
    board.cpu.send(write, npusim::remark());
    board.cpu.send(write, tlm::END_RESP, ns(5));
    sc_core::wait(ns(20));
    EXPECT_EQ(board.cpu.responses, (std::vector{ns(10), ns(25)}));
    EXPECT_EQ(read.word, 7);
  });
}

TEST(Registers, DebugTransportHasNoSideEffects) {
  drive([](Board& board) {
    board.finish_a_job();
    const auto debug = [&](tlm::tlm_command command, std::uint64_t offset, auto& data) {
      WordAccess access(command, offset);
      access.set_data_ptr(reinterpret_cast<unsigned char*>(&data));
      access.set_data_length(sizeof data);
      return board.cpu.socket->transport_dbg(access);
    };
    std::array<std::uint32_t, 8> words{5, 6, 7};
    EXPECT_EQ(debug(TLM_WRITE_COMMAND, Gpnpu::kBaseLow, words), 8);
    std::uint32_t all_bits = UINT32_MAX;
    for (const std::uint64_t offset : {Gpnpu::kControl, Gpnpu::kStatus, Gpnpu::kJobs})
      EXPECT_EQ(debug(TLM_WRITE_COMMAND, offset, all_bits), 0);
    EXPECT_EQ(debug(TLM_READ_COMMAND, Gpnpu::kJobs + 1, words), 3);
    EXPECT_EQ(debug(TLM_READ_COMMAND, UINT64_MAX, words), 0);
    sc_core::wait(ns(1e9));
    EXPECT_EQ(debug(TLM_READ_COMMAND, 0, words), 28);
    EXPECT_EQ(words, (std::array<std::uint32_t, 8>{0, Gpnpu::kDone, 5, 6,
                                                   board.read(Gpnpu::kCyclesLow), 0, 1}));
    EXPECT_TRUE(board.interrupt.read());
  });
}

}  // namespace
}  // namespace gpnpu_sim
