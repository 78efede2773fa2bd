#include "machines/npu/program/verify.hpp"

#include "machines/npu/compiler/compile.hpp"
#include "support/chips.hpp"
#include "support/helpers.hpp"

namespace npusim::npu {
namespace {

TEST(NpuVerifier, CatchesEachKindOfDamage) {
  const Parameters chip = read_parameters(config_with(declared_parameters(), {"ocm.size=4MiB"}));
  const Workload workload = network(
      "input x f32[1,64,112,112]\na = Conv(x, f32[64,64,3,3]) pads=1\nb = Conv(a, f32[64,64,1,1])\n"
      "c = Conv(b, f32[64,64,1,1])\ny = Sigmoid(c)");
  const Program sound = compile(workload.graph, chip);
  ASSERT_EQ(sound.tasks[1].layer, 0);
  const auto breach = [&](const std::function<void(Program&)>& damage) {
    Program program = sound;
    damage(program);
    return refusal<SimulationError>([&] { verify(workload.graph, chip, program); });
  };
  const auto output_of = [](Program& program, size_t task) -> Buffer& {
    return program.buffers[program.tasks[task].output[0].buffer];
  };
  EXPECT_EQ(breach([](Program&) {}), "(accepted)");
  EXPECT_THAT(breach([](Program& p) { p.layers[1].nodes.push_back(0); }), HasSubstr("runs twice"));
  EXPECT_THAT(breach([](Program& p) { std::swap(p.layers[0].nodes, p.layers[1].nodes); }),
              HasSubstr("before its input"));
  EXPECT_THAT(breach([](Program& p) { p.layers[3].engine = Engine::output_stage; }),
              HasSubstr("not among npu.operators"));
  EXPECT_THAT(breach([](Program& p) { p.tasks[0].input[0].offset += 1 << 30; }),
              HasSubstr("leaves its buffer"));
  EXPECT_THAT(breach([](Program& p) { p.tasks[0].input = p.tasks[0].output; }),
              HasSubstr("nothing has written"));
  EXPECT_THAT(breach([&](Program& p) { output_of(p, 0).last = 0; }), HasSubstr("not in use"));
  EXPECT_THAT(
      breach([&](Program& p) { output_of(p, 2).span.address = output_of(p, 0).span.address; }),
      HasSubstr("side by side"));
  EXPECT_THAT(breach([](Program& p) { p.tasks[0].array.input_entries *= 2; }),
              HasSubstr("does not fit the banks"));
  EXPECT_THAT(breach([](Program& p) { p.tasks[0].weights.clear(); }),
              HasSubstr("weights are not in the buffer"));
  EXPECT_THAT(breach([](Program& p) { --p.tasks[0].array.rows.count; }),
              HasSubstr("do not add up"));
  EXPECT_THAT(breach([](Program& p) { --p.tasks[0].array.steps; }),
              HasSubstr("too few for its MACs"));
}

}  // namespace
}  // namespace npusim::npu
