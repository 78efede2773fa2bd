#include "machines/gpnpu/program/verify/verify.hpp"

#include <filesystem>

#include "io/files.hpp"
#include "machines/gpnpu/compiler/compile.hpp"
#include "support/chips.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

using Corruption = std::function<void(Program&)>;

/// A sound program, and what the verifier says once it is corrupted.
class Specimen {
 public:
  explicit Specimen(const std::string& lines, const std::vector<std::string>& overrides = {})
      : job_(network(lines)),
        chip_(read_parameters(config_with(declared_parameters(), overrides))),
        program_(compile(job_, chip_)) {
    verify(job_, chip_, program_);
  }

  std::string verdict(const Corruption& corrupt) const {
    Program program = program_;
    corrupt(program);
    return refusal<SimulationError>([&] { verify(job_, chip_, program); });
  }

 private:
  Workload job_;
  Parameters chip_;
  Program program_;
};

auto Breaks(const std::string& rule) { return HasSubstr("breaks the rule '" + rule + "'"); }

Corruption in_each_stage(const std::function<void(Stage&)>& change) {
  return [change](Program& program) {
    for (Region& region : program.regions) {
      for (Stage& stage : region.stages) change(stage);
    }
  };
}

/// Without fusion each line is a region, and `a` stays in the OCM while `b` is made.
constexpr const char* kResidualBlock = R"(input x i8[1,32,64,64]
  a = Conv(x, i8[32,32,3,3]) pads=1
  b = Sigmoid(a)
  y = Div(a, b))";

constexpr const char* kMaskedAttention = R"(input x i8[1,4,512,32]
  q = Relu(x)
  k = Transpose(q) perm=[0,1,3,2]
  s = MatMul(q, k)
  m = Add(s, i8[512,512]) diagonals=[-511,0]
  p = Softmax(m)
  y = MatMul(p, q))";

TEST(GpnpuVerifier, RefusesAStationaryRegionThatLeavesSomethingOut) {
  for (const char* lines : {R"(input q f16[1,100,256]
           input v f16[1,100,512]
           state s f16[1,4,64,128]
           y = LinearAttention(q, q, v, s) q_num_heads=4 kv_num_heads=4 update_rule=linear)",
                            R"(input map i8[8,32,20,20]
           input at i8[8,900,4,2]
           input w i8[8,1,900,4]
           s = GridSample(map, at)
           m = Mul(s, w)
           y = ReduceSum(m) axes=3)"}) {
    const Specimen specimen(lines);
    const auto verdict = [&](const std::function<void(Region&)>& change) {
      return specimen.verdict([&](Program& program) { change(program.regions.back()); });
    };
    EXPECT_THAT(verdict([](Region& r) { r.tiles.items_per_chunk /= 2; }), Breaks("steps"));
    EXPECT_THAT(verdict([](Region& r) { --r.tiles.heads; }), Breaks("outputs"));
    EXPECT_THAT(verdict([](Region& r) { r.stages[0].instructions = {}; }), Breaks("work"));
    EXPECT_THAT(verdict([](Region& r) {
                  for (Transfer& load : r.loads) load.cadence = Cadence::last_chunk;
                }),
                Breaks("inputs"));
  }
}

TEST(GpnpuVerifier, RefusesSavingsThatTheWeightsDoNotGive) {
  const Specimen coded(
      "input x i8[1,1024,256]\ny = MatMul(x, i8[256,64]) sparsity=2:4 compression=0.8",
      {"array.sparsity=2:4", "ddr.decompression=true"});
  EXPECT_THAT(coded.verdict([](Program& p) { p.labels[0].skips.at(0).share = 0.75; }),
              Breaks("skips"));
  EXPECT_THAT(coded.verdict([](Program& p) { p.labels[0].skips.clear(); }), Breaks("work"));
  EXPECT_THAT(coded.verdict([](Program& p) { p.regions[0].saved_weights += Bytes(100); }),
              Breaks("weights"));
  EXPECT_THAT(coded.verdict([](Program& p) { p.weights.compressed.at(0).in_ddr /= 2; }),
              Breaks("weights"));
}

TEST(GpnpuVerifier, RefusesTooFewInstructions) {
  const Specimen block(kResidualBlock, {"compiler.fusion=false"});
  EXPECT_THAT(block.verdict(in_each_stage([](Stage& s) { s.instructions = {}; })),
              AllOf(HasSubstr("region 0 ('a')"), Breaks("work")));
  EXPECT_THAT(block.verdict(in_each_stage([](Stage& s) { s.instructions.mac *= 0.99; })),
              HasSubstr("MAC slots"));
  EXPECT_THAT(block.verdict(in_each_stage([](Stage& s) { s.instructions.nonlinear /= 2; })),
              HasSubstr("nonlinear slots"));
  EXPECT_THAT(block.verdict(in_each_stage([](Stage& s) { s.instructions.divide = 0; })),
              HasSubstr("divide slots"));
  EXPECT_THAT(block.verdict([](Program& p) { --p.regions[0].loops.tiles; }), Breaks("work"));
  EXPECT_THAT(
      Specimen("input x i8[1,32,64,64]\ny = HardSwish(x)").verdict(in_each_stage([](Stage& s) {
        s.instructions.simple = 1;
      })),
      HasSubstr("ALU slots"));
}

TEST(GpnpuVerifier, RefusesMissingOperatorsAndTransfers) {
  const Specimen block(kResidualBlock, {"compiler.fusion=false"});
  EXPECT_THAT(block.verdict([](Program& p) {
    p.regions.pop_back();
    p.labels.pop_back();
  }),
              Breaks("operators"));
  EXPECT_THAT(block.verdict([](Program& p) { p.labels[1].stages[0][0].nodes.clear(); }),
              HasSubstr("no stage works on 'b'"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[1].stages.clear(); }), Breaks("form"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[0].loads.clear(); }),
              HasSubstr("'a' reads 'x'"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[2].loads.pop_back(); }), Breaks("operands"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[1].stores.clear(); }), Breaks("operands"));
  EXPECT_THAT(block.verdict([](Program& p) {
    std::swap(p.regions[0], p.regions[1]);
    std::swap(p.labels[0], p.labels[1]);
  }),
              Breaks("operands"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[2].stores.clear(); }), Breaks("results"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[2].stores[0].bytes -= Bytes(64); }),
              Breaks("results"));
}

TEST(GpnpuVerifier, RefusesWrongAddresses) {
  const Specimen block(kResidualBlock, {"compiler.fusion=false"});
  EXPECT_THAT(block.verdict([](Program& p) {
    for (Region& region : p.regions) {
      for (Transfer& load : region.loads) load.ocm.address = Bytes();
      for (Transfer& store : region.stores) store.ocm.address = Bytes();
    }
  }),
              Breaks("contents"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[1].loads[0].ocm.address += Bytes(64); }),
              Breaks("contents"));
  EXPECT_THAT(
      block.verdict([](Program& p) { p.regions[1].stores[0].ocm = p.regions[0].stores[0].ocm; }),
      HasSubstr("overwritten"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[0].loads[0].stream = kNoStream; }),
              Breaks("contents"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[2].streams[0].bytes = Bytes(64); }),
              Breaks("contents"));
  EXPECT_THAT(
      block.verdict([](Program& p) { p.regions[2].streams[0].far = p.regions[0].streams[0].far; }),
      HasSubstr("overlap in DDR"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[0].stores[0].ocm.size = Bytes(64); }),
              Breaks("OCM"));
  EXPECT_THAT(
      block.verdict([](Program& p) { p.regions[0].stores[0].ocm.address = p.rings.address; }),
      Breaks("OCM"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[0].stores[0].ocm.address = Bytes(kGiB); }),
              Breaks("OCM"));
  EXPECT_THAT(block.verdict([](Program& p) { p.weights.buffer.address = p.rings.address; }),
              Breaks("OCM"));
  EXPECT_THAT(
      block.verdict([](Program& p) { p.regions[0].lrm[1].span = p.regions[0].lrm[0].span; }),
      Breaks("LRM"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[0].lrm[0].span.address = Bytes(4 * kKiB); }),
              Breaks("LRM"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[0].loads[0].lrm.size = Bytes(1); }),
              Breaks("LRM"));
}

TEST(GpnpuVerifier, RefusesTooFewWeights) {
  const Specimen block(kResidualBlock);
  EXPECT_THAT(block.verdict(in_each_stage([](Stage& s) { s.weights = s.weights / 2; })),
              HasSubstr("of its 9216 bytes of weights"));
  EXPECT_THAT(block.verdict([](Program& p) { p.regions[0].weights = Bytes(1); }),
              Breaks("weights"));
  EXPECT_THAT(block.verdict([](Program& p) { p.weights.bytes = Bytes(1); }), Breaks("weights"));
  EXPECT_THAT(block.verdict([](Program& p) { p.weights.buffer.size = Bytes(1); }),
              Breaks("weights"));
  EXPECT_THAT(
      block.verdict([](Program& p) { p.regions[0].weight_source = WeightSource::resident; }),
      Breaks("weights"));
}

TEST(GpnpuVerifier, RefusesSkipsThatAreUndeclaredOrNotAllowed) {
  const Specimen attention(kMaskedAttention, {"array.rows=8", "array.cols=8"});
  EXPECT_THAT(attention.verdict([](Program& p) { p.labels.back().skips.clear(); }), Breaks("work"));
  EXPECT_THAT(attention.verdict([](Program& p) { p.labels.back().skips.at(0).share = 0.9; }),
              Breaks("skips"));
  const Specimen block(kResidualBlock);
  for (const Skip::Kind kind :
       {Skip::Kind::requantized, Skip::Kind::undecoded_boxes, Skip::Kind::masked_scores})
    EXPECT_THAT(block.verdict([&](Program& p) {
      p.labels[0].skips.push_back({kind, {1}});
    }),
                Breaks("skips"));
  EXPECT_THAT(block.verdict([](Program& p) {
    p.labels[0].skips.push_back({Skip::Kind::unchosen_experts, {0}});
  }),
              Breaks("skips"));
}

TEST(GpnpuVerifier, AcceptsEveryPlanForRandomNetworksOnRandomChips) {
  const int seeds = 200;
  int accepted = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    const Workload job = random_network_of_any_kind(seed);
    const Parameters chip =
        read_parameters(config_with(declared_parameters(), random_gpnpu_of_any_kind(seed)));
    try {
      for (const Plan& plan : best_plans(job, chip)) verify(job, chip, program_of(plan, job));
      ++accepted;
    } catch (const SimulationError& error) {
      ADD_FAILURE() << "seed " << seed << ": " << error.what();
    } catch (const CannotRun&) {
      continue;  // The chip's memories are too small.
    }
  }
  EXPECT_GT(accepted, seeds * 9 / 10);
}

TEST(GpnpuVerifier, NeitherItNorTheHardwareIncludesTheCompiler) {
  for (const std::string folder : {"program", "hardware"}) {
    int files = 0;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(shipped("model/machines/gpnpu/" + folder))) {
      if (!entry.is_regular_file()) continue;
      ++files;
      EXPECT_EQ(read_text_file(entry.path().string()).find("/compiler/"), std::string::npos)
          << entry.path();
    }
    EXPECT_GT(files, 5);
  }
}

}  // namespace
}  // namespace npusim::gpnpu
