#include <random>

#include "driver/replay.hpp"
#include "driver/simulator.hpp"
#include "fabric/tlm/memory_port.hpp"
#include "fabric/toy_chip.hpp"
#include "formats/address_trace/address_trace.hpp"
#include "io/files.hpp"
#include "technology/dram_device_file.hpp"

namespace npusim {
namespace {

DdrParameters dram_named(const std::string& device, std::vector<std::string> overrides = {}) {
  overrides.push_back("ddr.device=" + device);
  return dram_of(default_config("gpnpu", overrides));
}

double figure_of(const DramReport& report, const std::string& key) {
  for (const Figure& figure : report.figures) {
    if (figure.field.key == key) return number_in(figure.value).value_or(-1);
  }
  return -1;
}

DramReport replayed(const std::string& trace, const DdrParameters& ddr) {
  Replay replay(ddr);
  read_address_trace(trace, "t.txt", [&](const DramRequest& request) { replay.add(request); });
  return replay.finish();
}

/// LPDDR4-3200 has rows of 0x800 bytes in eight banks, and these timings: RCD 29, RP 29, RAS 68,
/// CCD 8, RRD 16, FAW 64, CWL 14, WR 30, RFC 448 and REFI 6,246.
double last_command(const std::string& trace, const std::string& device = "lpddr4_3200") {
  return figure_of(replayed(trace, dram_named(device)), "clocks");
}

TEST(DramTiming, ARowHitFollowsAtTheBurstsPace) {
  EXPECT_EQ(last_command("LD 0x0"), 29);
  EXPECT_EQ(last_command("LD 0x0\nLD 0x400"), 29 + 8);
}

TEST(DramTiming, ARowConflictWaitsForTheRowToCloseAndAnotherToOpen) {
  EXPECT_EQ(last_command("LD 0x0\nLD 0x4000"), 68 + 29 + 29);
  // A write must first reach the cells.
  EXPECT_EQ(last_command("ST 0x0\nST 0x4000"), 29 + 14 + 8 + 30 + 29 + 29);
}

TEST(DramTiming, AnotherBankOpensMeanwhile) {
  EXPECT_EQ(last_command("LD 0x0\nLD 0x800"), 16 + 29);
}

TEST(DramTiming, AHitOvertakesAConflict) {
  EXPECT_EQ(last_command("LD 0x0\nLD 0x4000\nLD 0x400"), 68 + 29 + 29);
}

TEST(DramTiming, ARefreshClosesTheRow) {
  EXPECT_EQ(last_command("0x0 READ 6000\n0x400 READ 6200"), 6200);
  EXPECT_EQ(last_command("0x0 READ 6000\n0x400 READ 6250"), 6246 + 29 + 448 + 29);
  EXPECT_EQ(last_command("0x0 READ 0\n0x400 READ 624600000100"), 624'600'000'000.0 + 448 + 29);
}

TEST(DramTiming, TheBusTakesTimeToTurnRound) {
  EXPECT_EQ(last_command("LD 0x0\nST 0x400"), 29 + 27);
  EXPECT_EQ(last_command("0x0 WRITE 0\n0x400 READ 30"), 29 + 39);
}

TEST(DramTiming, BankGroupsAndTheWindowOfFourActivates) {
  // DDR4-3200 has RCD 22, CCD_L 8, RRD_S 4 and FAW 34. Neighbouring bursts lie in other groups.
  EXPECT_EQ(last_command("LD 0x0\nLD 0x100", "ddr4_3200"), 22 + 8);
  EXPECT_EQ(last_command("LD 0x0\nLD 0x40\nLD 0x80\nLD 0xc0", "ddr4_3200"), 3 * 4 + 22);
  EXPECT_EQ(last_command("LD 0x0\nLD 0x40\nLD 0x80\nLD 0xc0\nLD 0x8000", "ddr4_3200"), 34 + 22);
}

std::string shipped_device(const std::string& name) {
  return read_text_file(shipped("configs/dram/" + name + ".yaml"));
}

TEST(DramMapping, WithoutInterleavedGroupsAStreamSlowsAsInRamulator) {
  DdrParameters ddr = dram_named("ddr4_3200");
  ddr.device = std::make_shared<const DramDevice>(parse_dram_device(
      replaced(shipped_device("ddr4_3200"), "column, group", "group, column"), "mine.yaml"));
  Replay replay(ddr);
  replay.add({0, kMiB / 64, false, 0});
  EXPECT_NEAR(replay.finish().efficiency, 0.62, 0.03);
}

TEST(DramChannels, ShareAStreamAndLoseNoBurst) {
  for (const int channels : {2, 3, 8}) {
    Replay replay(dram_named("lpddr5_6400", {fmt::format("ddr.channels={}", channels)}));
    replay.add({96, 100'001, false, 0});
    const DramReport report = replay.finish();
    EXPECT_EQ(figure_of(report, "bursts"), 100'001);
    EXPECT_NEAR(report.efficiency, 0.93, 0.02);
  }
}

TEST(DramLaws, ServingRunsAtOnceAgreesWithBurstByBurstAndNeverBeatsThePins) {
  std::mt19937 dice(1);
  for (const std::string name : {"ddr4_3200", "lpddr4x_4266", "lpddr5_6400"}) {
    const DdrParameters ddr = dram_named(name);
    const Bytes burst(ddr.device->burst_bytes);
    for (const uint32_t longest : {4U, 16U, 64U, 1024U}) {
      DramController whole(ddr, [](int64_t, int64_t, int64_t) {});
      DramController single(ddr, [](int64_t, int64_t, int64_t) {});
      for (int64_t number = 0; number < 20'000;) {
        const Bytes address = burst * static_cast<int64_t>(dice() % 1'000'000);
        const auto bursts = static_cast<int64_t>(1 + dice() % longest);
        const bool writes = dice() % 3 == 0;
        whole.offer(address, burst * bursts, writes, 0, number);
        for (int64_t i = 0; i < bursts; ++i)
          single.offer(address + burst * i, burst, writes, 0, number++);
      }
      const double clocks = real(whole.drain());
      EXPECT_NEAR(clocks / real(single.drain()), 1, 0.05) << name << " " << longest;
      double booked = 0;
      for (const DramCount& time : kDramTimes) booked += whole.counts().*time.field;
      EXPECT_NEAR(booked / clocks, 1, 0.002);
      EXPECT_LT(whole.counts().data, clocks);
    }
  }
}

/// Makes one access, and waits for it.
struct OneAccess : ToyChip {
  OneAccess(const sc_core::sc_module_name& name, RunContext& context, Access access)
      : ToyChip(name, context), access(std::move(access)) {}
  tlm::tlm_initiator_socket<>* memory_socket() override { return &port.socket; }
  void run_job() override {
    port.transfer(access, [this] { done.add(); });
    done.wait_for(1);
  }

  MemoryPort port{"port"};
  Access access;
};

TEST(DramTarget, AReadTakesTheDevicesTimeAndTheLatency) {
  DdrParameters ddr = dram_named("lpddr4_3200");
  ddr.ddr_latency = 100e-9;
  // RCD, a second burst, CL and the data, in clocks of 0.625 ns.
  EXPECT_EQ(simulate<OneAccess>(ddr, Access{Direction::read, Bytes(), Bytes(64)}).number("cycles"),
            std::ceil((29 + 8 + 31 + 8) * 0.625 + 100));
}

TEST(DramTarget, FollowsARequestsRunsAndPitch) {
  // 2 MiB in runs of 32 bytes, each in another row of one bank, so each takes RC.
  const Extent extent{{Bytes(), Bytes(kGiB)}, {32, 32, 0x4000, 1024}, Bytes(), Bytes(2 * kMiB)};
  const Access access{Direction::read, Bytes(), extent.size,
                      std::make_shared<const std::vector<Extent>>(1, extent)};
  const Statistics statistics = simulate<OneAccess>(dram_named("lpddr4_3200"), access);
  EXPECT_EQ(statistics.number("memory.activates"), 65'536);
  EXPECT_NEAR(statistics.number("cycles") / (65'536 * 97 * 0.625), 1.08, 0.02);
}

TEST(Walks, GoAcrossInBlocksAndThenDown) {
  std::vector<int64_t> starts;
  Extent{{Bytes(1000), Bytes(400)}, {10, 50, 100, 2}, Bytes(5), Bytes(50)}.for_each_run(
      [&](Span run) { starts.push_back(run.address.count()); });
  EXPECT_THAT(starts, ElementsAre(1005, 1100, 1050, 1150, 1200, 1300));
}

TEST(AddressTraces, AreReadAsEachSimulatorReadsThem) {
  std::vector<int64_t> addresses;
  read_address_trace("\xEF\xBB\xBF# mine\r\nld 100\r\n\r\nST\t0X1F \r\n100  write 7", "t.txt",
                     [&](const DramRequest& request) {
                       addresses.push_back(request.writes ? -request.address : request.address);
                     });
  EXPECT_THAT(addresses, ElementsAre(100, -0x1f, -0x100));
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"LD", "expected a request"},
           {"3: fetch 0x40", "expected a request"},
           {"3: read", "expected a request"},
           {": read 0x40", "is no clock"},
           {"3: (0) read 0x40", "a length is"},
           {"0xZ R", "is no address"},
           {"LD 0xZ", "is no address"},
           {"LD -4", "is no address"},
           {"0x40 READ", "expected a request"},
           {"0x40 READ 1.5", "is no clock"},
           {"LD 0xffffffffffffffffff", "past the limit"}}) {
    const std::string trace = "LD 0\n" + line;
    EXPECT_THAT(refusal([&] { last_command(trace); }),
                AllOf(HasSubstr("t.txt:2"), HasSubstr(cause)));
  }
}

TEST(AddressTraces, AllFormsOfTheSameRequestsTakeTheSameTime) {
  EXPECT_EQ(last_command("0x1000 R\n2040 W"), last_command("LD 0x1000\nST 0x2040"));
  EXPECT_EQ(last_command("0:\tread\t0x1000\n900:\twrite\t0x2040\t0x00ff"),
            last_command("0x1000 READ 0\n0x2040 WRITE 900"));
  // A burst has 32 bytes.
  EXPECT_EQ(last_command("0: (96) read 0x0"), last_command("LD 0\nLD 32\nLD 64"));
  EXPECT_THAT(refusal([] { read_address_trace("0: read 0x0", "t.rstl", nullptr); }),
              HasSubstr("relative"));
}

TEST(AddressTraces, ALongOneIsReadInPiecesAndKeepsItsLineNumbers) {
  std::string trace;
  for (int line = 0; line < 300'000; ++line) trace += "0x1000 R\r\n";
  trace += "oops";
  int64_t requests = 0;
  std::vector<size_t> pieces;
  EXPECT_THAT(refusal([&] {
                read_address_trace(
                    trace, "t.txt", [&](const DramRequest&) { ++requests; },
                    [&](std::string_view piece) { pieces.push_back(piece.size()); });
              }),
              HasSubstr("t.txt:300001"));
  EXPECT_EQ(requests, 300'000);
  EXPECT_THAT(pieces, AllOf(testing::SizeIs(3), testing::Each(testing::Lt(1'100'000U))));
}

TEST(DramDevices, AMistakeIsNamedWithItsPlace) {
  for (const auto& [from, to, cause] :
       std::vector<std::array<std::string, 3>>{{"  RCD: 22\n", "", "RCD"},
                                               {"RCD:", "tRCD:", "did you mean"},
                                               {"REFI: 12480", "REFI: 600", "less than"},
                                               {"CCD_S: 4", "CCD_S: 2", "less than burst_clocks"},
                                               {"bank_groups: 4", "bank_groups: 3", "power of two"},
                                               {"625ps", "625ms", "50ps to 100ns"},
                                               {"column, group", "column", "has no group"},
                                               {"row, bank", "row, row", "each once"}}) {
    const std::string text = replaced(shipped_device("ddr4_3200"), from, to);
    EXPECT_THAT(refusal([&] { parse_dram_device(text, "mine.yaml"); }),
                AllOf(HasSubstr("mine.yaml:"), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace npusim
