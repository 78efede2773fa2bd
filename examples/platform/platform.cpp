// A GPNPU and a CPU share one bus and one memory. The more the CPU moves, the fewer frames are
// left.
#include <tlm_utils/multi_passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <cstdio>
#include <cstring>
#include <gpnpu-sim/device.hpp>

namespace {

using gpnpu_sim::Gpnpu;
using sc_core::sc_time;

constexpr double kBusBytesPerSecond = 12.8e9;
constexpr std::uint64_t kCpuBytes = 1 << 20;
constexpr unsigned kCpuBurst = 16 << 10;

void transport(tlm::tlm_initiator_socket<>& socket, tlm::tlm_command command, std::uint64_t address,
               void* data, unsigned size, sc_time& delay) {
  tlm::tlm_generic_payload payload;
  payload.set_command(command);
  payload.set_address(address);
  payload.set_data_ptr(static_cast<unsigned char*>(data));
  payload.set_data_length(size);
  payload.set_streaming_width(size);
  socket->b_transport(payload, delay);
  if (!payload.is_response_ok()) SC_REPORT_FATAL("platform", payload.get_response_string().c_str());
}

/// A loosely timed bus that serves one transfer at a time, with a memory that really copies.
class SharedMemory : public sc_core::sc_module {
 public:
  tlm_utils::multi_passthrough_target_socket<SharedMemory> bus{"bus"};

  SharedMemory(const sc_core::sc_module_name& name, std::uint64_t size)
      : sc_module(name), bytes_(size) {
    bus.register_b_transport(this, &SharedMemory::serve);
  }

 private:
  void serve(int /*master*/, tlm::tlm_generic_payload& payload, sc_time& delay) {
    const unsigned size = payload.get_data_length();
    if (payload.get_address() + size > bytes_.size())
      return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    unsigned char* const place = &bytes_[payload.get_address()];
    if (payload.is_read()) std::memcpy(payload.get_data_ptr(), place, size);
    if (payload.is_write()) std::memcpy(place, payload.get_data_ptr(), size);
    free_at_ = std::max(free_at_, sc_core::sc_time_stamp() + delay) +
               sc_time(size / kBusBytesPerSecond, sc_core::SC_SEC);
    delay = free_at_ - sc_core::sc_time_stamp();
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  std::vector<unsigned char> bytes_;
  sc_time free_at_;
};

/// Drives the GPNPU through its registers, and meanwhile streams through memory at a given rate.
class Cpu : public sc_core::sc_module {
 public:
  tlm_utils::simple_initiator_socket<Cpu> memory{"memory"};
  tlm_utils::simple_initiator_socket<Cpu> device{"device"};
  sc_core::sc_in<bool> interrupt{"interrupt"};

  SC_HAS_PROCESS(Cpu);
  explicit Cpu(const sc_core::sc_module_name& name) : sc_module(name) {
    SC_THREAD(drive);
    SC_THREAD(stream);
  }

 private:
  void write(Gpnpu::Register offset, std::uint32_t value) {
    sc_time delay;
    transport(device, tlm::TLM_WRITE_COMMAND, offset, &value, sizeof value, delay);
    wait(delay);
  }

  void drive() {
    write(Gpnpu::kBaseLow, kCpuBytes);
    for (const double gigabytes : {0, 3, 6, 9, 11}) {
      bytes_per_second_ = gigabytes * 1e9;
      const sc_time start = sc_core::sc_time_stamp();
      write(Gpnpu::kControl, Gpnpu::kStart);
      wait(interrupt.posedge_event());
      write(Gpnpu::kStatus, Gpnpu::kDone);
      std::printf("CPU traffic %4.1f GB/s: %6.1f FPS\n", gigabytes,
                  1 / (sc_core::sc_time_stamp() - start).to_seconds());
    }
    sc_core::sc_stop();
  }

  /// Its writes are posted, so it keeps its rate however busy the bus is.
  void stream() {
    std::vector<unsigned char> burst(kCpuBurst);
    for (std::uint64_t address = 0;; address = (address + kCpuBurst) % kCpuBytes) {
      while (bytes_per_second_ == 0) wait(1, sc_core::SC_US);
      sc_time delay;
      transport(memory, tlm::TLM_WRITE_COMMAND, address, burst.data(), kCpuBurst, delay);
      wait(kCpuBurst / bytes_per_second_, sc_core::SC_SEC);
    }
  }

  double bytes_per_second_ = 0;
};

}  // namespace

int sc_main(int /*count*/, char* /*arguments*/[]) {
  const gpnpu_sim::Config config =
      gpnpu_sim::load_config("qc_u", {"ddr.shared_bandwidth=12.8GB/s"});
  const gpnpu_sim::Workload workload = gpnpu_sim::load_workload("yolo26n");
  std::printf("On its own:           %6.1f FPS\n", gpnpu_sim::run(config, workload).fps);

  Gpnpu npu("npu", config, workload, Gpnpu::Timed::loosely);
  SharedMemory memory("memory", kCpuBytes + npu.memory_size());
  Cpu cpu("cpu");
  sc_core::sc_signal<bool> interrupt("interrupt");
  npu.memory.bind(memory.bus);
  cpu.memory.bind(memory.bus);
  cpu.device.bind(npu.registers);
  npu.interrupt(interrupt);
  cpu.interrupt(interrupt);
  sc_core::sc_start();
  return 0;
}
