// Uses the public headers alone. CTest gives each test a process, and so a SystemC context.
#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "gpnpu-sim/device.hpp"

#include <gtest/gtest.h>
#include <tlm_utils/peq_with_get.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <filesystem>
#include <fstream>

namespace gpnpu_sim {
namespace {

using sc_core::sc_time;
constexpr std::uint64_t kBase = std::uint64_t{3} << 32;
constexpr double kRate = 16e9;

/// A GPNPU with a driver, and a memory of exactly its size that really copies.
class Platform : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Platform);
  Platform(const sc_core::sc_module_name& name, const Config& config, const Workload& workload,
           Gpnpu::Timed timed, bool blocking_target)
      : sc_module(name), npu("npu", config, workload, timed), bytes_(npu.memory_size()) {
    if (blocking_target) {
      memory_.register_b_transport(this, &Platform::copy);
    } else {
      memory_.register_nb_transport_fw(this, &Platform::request);
    }
    npu.memory.bind(memory_);
    driver_.bind(npu.registers);
    npu.interrupt(interrupt);
    SC_THREAD(respond);
  }

  /// Gives the value that was read, or -1 for an error.
  std::int64_t access(tlm::tlm_command command, std::uint64_t offset, std::uint32_t value = 0) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(offset);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(&value));
    payload.set_data_length(sizeof value);
    sc_time delay;
    driver_->b_transport(payload, delay);
    return payload.is_response_ok() ? std::int64_t{value} : -1;
  }

  Gpnpu npu;
  sc_core::sc_signal<bool> interrupt;
  double bytes_read = 0;

 private:
  void copy(tlm::tlm_generic_payload& payload, sc_time& delay) {
    const unsigned size = payload.get_data_length();
    ASSERT_TRUE(payload.get_address() >= kBase &&
                payload.get_address() - kBase + size <= bytes_.size());
    ASSERT_GE(payload.get_streaming_width(), size);
    unsigned char* const place = &bytes_[payload.get_address() - kBase];
    std::copy_n(payload.is_read() ? place : payload.get_data_ptr(), size,
                payload.is_read() ? payload.get_data_ptr() : place);
    bytes_read += payload.is_read() ? size : 0;
    free_at_ = std::max(free_at_, sc_core::sc_time_stamp() + delay) +
               sc_time(size / kRate, sc_core::SC_SEC);
    delay = free_at_ - sc_core::sc_time_stamp();
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm::tlm_sync_enum request(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                             sc_time& delay) {
    if (phase == tlm::END_RESP) return tlm::TLM_COMPLETED;
    sc_time until_done = delay;
    copy(payload, until_done);
    responses_.notify(payload, until_done);
    phase = tlm::END_REQ;
    return tlm::TLM_UPDATED;
  }

  void respond() {
    for (;; wait(responses_.get_event())) {
      while (tlm::tlm_generic_payload* payload = responses_.get_next_transaction()) {
        tlm::tlm_phase phase = tlm::BEGIN_RESP;
        sc_time delay;
        memory_->nb_transport_bw(*payload, phase, delay);
      }
    }
  }

  tlm_utils::simple_target_socket<Platform> memory_{"memory"};
  tlm_utils::simple_initiator_socket<Platform> driver_{"driver"};
  tlm_utils::peq_with_get<tlm::tlm_generic_payload> responses_{"responses"};
  std::vector<unsigned char> bytes_;
  sc_time free_at_;
};

void expect_jobs_like_a_plain_run(const Config& config, const Workload& workload,
                                  Gpnpu::Timed timed, bool blocking_target) {
  Platform platform("platform", config, workload, timed, blocking_target);
  const Result alone = run(config, workload);
  const auto read = [&](std::uint64_t offset) {
    return platform.access(tlm::TLM_READ_COMMAND, offset);
  };
  const auto write = [&](std::uint64_t offset, std::uint32_t value) {
    return platform.access(tlm::TLM_WRITE_COMMAND, offset, value) >= 0;
  };
  sc_core::sc_spawn([&] {
    sc_core::wait(1, sc_core::SC_MS);
    EXPECT_EQ(platform.bytes_read, 0);
    EXPECT_EQ(read(0x40), -1);
    EXPECT_FALSE(write(Gpnpu::kJobs, 1));
    write(Gpnpu::kBaseHigh, kBase >> 32);
    for (int job = 1; job <= 3; ++job) {
      EXPECT_TRUE(write(Gpnpu::kControl, Gpnpu::kStart));
      EXPECT_FALSE(write(Gpnpu::kControl, Gpnpu::kStart));
      EXPECT_EQ(read(Gpnpu::kStatus), Gpnpu::kBusy);
      sc_core::wait(platform.interrupt.posedge_event());
      EXPECT_NEAR(static_cast<double>(read(Gpnpu::kCyclesLow)) / static_cast<double>(alone.cycles),
                  1, 0.1);
      EXPECT_EQ(platform.bytes_read, job * alone.figures.at("traffic.ext_read_bytes"));
      write(Gpnpu::kStatus, Gpnpu::kDone);
    }
  });
  sc_core::sc_start();
  EXPECT_EQ(read(Gpnpu::kJobs), 3);
  EXPECT_FALSE(platform.interrupt.read());
}

void expect_jobs_like_a_plain_run(Gpnpu::Timed timed, bool blocking_target, int cores,
                                  const std::string& mode = "frames") {
  const Config config = load_config(
      "qc_u",
      {"ddr.shared_bandwidth=16GB/s", "cores=" + std::to_string(cores), "multicore.mode=" + mode});
  expect_jobs_like_a_plain_run(config, load_workload("resnet18"), timed, blocking_target);
}

TEST(Device, KeepsStateInTheOcm) {
  const std::string path = testing::TempDir() + "cache" + std::to_string(getpid()) + ".trace";
  std::ofstream(path) << R"(gpnpu-trace 1
    input query f32[1,1,64]
    state cache f32[1,24000,64]
    longer = Concat(cache, query) axis=1
    keys = Transpose(longer) perm=[0,2,1]
    products = MatMul(query, keys)
    shares = Softmax(products)
    y = MatMul(shares, longer)
    keep longer
    output y)";
  const Workload workload = load_workload(path);
  std::filesystem::remove(path);
  expect_jobs_like_a_plain_run(load_config("qc_u", {"ddr.shared_bandwidth=16GB/s"}), workload,
                               Gpnpu::Timed::approximately, false);
}

TEST(Device, RunsThePlanThatTrialRunsChoose) {
  expect_jobs_like_a_plain_run(
      load_config("qc_u", {"ddr.shared_bandwidth=16GB/s", "ocm.size=1MiB"}),
      load_workload("yolo26n"), Gpnpu::Timed::approximately, false);
}

TEST(Device, WithAnApproximatelyTimedTarget) {
  expect_jobs_like_a_plain_run(Gpnpu::Timed::approximately, false, 1);
}
TEST(Device, WithALooselyTimedTarget) {
  expect_jobs_like_a_plain_run(Gpnpu::Timed::loosely, true, 1);
}
TEST(Device, WithASocketThatConverts) {
  expect_jobs_like_a_plain_run(Gpnpu::Timed::approximately, true, 1);
}
TEST(Device, WithSeveralCores) {
  expect_jobs_like_a_plain_run(Gpnpu::Timed::approximately, false, 2);
}
TEST(Device, WithAFrameSplitOverItsCores) {
  expect_jobs_like_a_plain_run(Gpnpu::Timed::approximately, false, 2, "split");
}

TEST(Device, RefusesThroughThePublicErrors) {
  EXPECT_THROW(load_config("qc_u", {"array.row=1"}), InputError);
  EXPECT_THROW(run(load_config("hls4ml"), load_workload("minilm_l6")), CannotRun);
  EXPECT_THROW(run({}, {}), InputError);
  EXPECT_THROW(Gpnpu("npu", load_config("hailo8"), load_workload("resnet18")), InputError);
}

}  // namespace
}  // namespace gpnpu_sim
