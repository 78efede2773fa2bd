#include "fabric/toy_chip.hpp"

namespace npusim {
namespace {

template <int64_t cycles, int64_t lost_cycles = 0>
struct Sleeper : ToyChip {
  using ToyChip::ToyChip;
  void run_job() override {
    lost = Cycles(lost_cycles);
    wait(clock.span(Cycles(cycles)));
  }
};

TEST(Harness, TakesTheCyclesFromTheKernelAndHoldsTheLedgerToThem) {
  EXPECT_EQ(simulate<Sleeper<70>>().cycles("cycles"), Cycles(70));
  EXPECT_EQ(refusal<SimulationError>([] { simulate<Sleeper<70, 1>>(); }),
            "the ledger holds 69 cycles, and the clock shows 70");
}

TEST(Harness, ARunPastTheEndOfTimeIsBadInput) {
  EXPECT_THAT(refusal([] { simulate<Sleeper<int64_t{1} << 60>>(); }),
              HasSubstr("days of simulated time"));
}

TEST(Harness, AStatisticThatNobodyDeclaredIsAnError) {
  EXPECT_THAT(refusal<SimulationError>([] { simulate<Sleeper<1>>().number("chip.busy"); }),
              HasSubstr("chip.busy"));
}

TEST(EventBudget, CountsAllJobsOfARun) {
  EventBudget budget;
  budget.spend(0.6 * limits::kEvents, "");
  EXPECT_THAT(refusal([&] { budget.spend(0.6 * limits::kEvents, "do less"); }),
              HasSubstr("do less"));
}

}  // namespace
}  // namespace npusim
