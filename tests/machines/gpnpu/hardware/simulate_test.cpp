#include "machines/gpnpu/hardware/simulation.hpp"

#include "support/chips.hpp"
#include "support/helpers.hpp"

namespace npusim::gpnpu {
namespace {

/// Four tiles, each with 100 cycles of loading, 200 of MACs and 50 of storing.
class GpnpuHardware : public testing::Test {
 protected:
  GpnpuHardware() {
    Region& region = program.regions.emplace_back();
    region.loops.tiles = 4;
    const auto transfer = [](double rows) {
      Transfer made;
      made.bytes = made.ocm.size = Bytes(400);
      made.edge.rows = rows;
      return made;
    };
    region.loads = {transfer(100)};
    region.stores = {transfer(50)};
    region.stages.emplace_back().instructions.mac = 200;
  }

  Statistics simulate() const { return Harness().simulate(simulation_of(chip, program)); }
  double cycles_in(const std::string& category) const {
    return simulate().number("breakdown." + category);
  }

  Parameters chip = read_parameters(
      config_with(declared_parameters(), {"clock=1GHz", "cost.loop=0", "tile_dma.latency=0",
                                          "ddr.latency=0", "ddr.read_bandwidth=1GB/s"}));
  Program program;
};

TEST_F(GpnpuHardware, SingleBuffersExposeEveryTransfer) {
  EXPECT_EQ(cycles_in("mac"), 800);
  EXPECT_EQ(cycles_in("compute"), 200);
  EXPECT_EQ(cycles_in("data_ocm"), 4 * 150);
}

TEST_F(GpnpuHardware, DoubleBuffersExposeOnlyTheFirstLoadAndTheLastStore) {
  program.regions[0].buffering = {2, 2};
  EXPECT_EQ(cycles_in("data_ocm"), 150);
}

TEST_F(GpnpuHardware, ASlowDdrOwnsTheCyclesThatWaitForIt) {
  Region& region = program.regions[0];
  region.loops.tiles = 1;
  region.weights = region.stages[0].weights = Bytes(10'000);
  program.weights = {false, {Bytes(0), Bytes(10'000)}, {Bytes(1024), Bytes(10'000)}, Bytes(10'000)};
  // The fetch runs beside the launch and the load. The OCM takes 10 cycles to store it.
  EXPECT_NEAR(cycles_in("data_external"), 10'000 + 10 - 200 - 100, 1);
  EXPECT_EQ(simulate().bytes("memory.read_bytes"), Bytes(10'000));
}

TEST_F(GpnpuHardware, ADeadlockSaysWhatWaitsOnWhat) {
  // All tiles reuse weights that their buffer cannot hold.
  Region& region = program.regions[0];
  region.weights = region.stages[0].weights = Bytes(2000);
  program.weights = {false, {Bytes(0), Bytes(2000)}, {Bytes(1024), Bytes(1000)}, Bytes(2000)};
  EXPECT_THAT(
      refusal<SimulationError>([&] { simulate(); }),
      AllOf(HasSubstr("deadlock"),
            HasSubstr("array.run waits for 1001 bytes fetched from DDR, and there are 1000"),
            HasSubstr("loader.run waits for 1 executed steps")));
}

TEST_F(GpnpuHardware, AnAddressOutsideAMemoryIsAnError) {
  program.regions[0].loads[0].ocm.address = chip.ocm;
  EXPECT_THAT(refusal<SimulationError>([&] { simulate(); }), HasSubstr("ADDRESS_ERROR"));
}

}  // namespace
}  // namespace npusim::gpnpu
