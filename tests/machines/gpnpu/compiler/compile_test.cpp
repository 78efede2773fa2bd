#include "machines/gpnpu/compiler/compile.hpp"

#include "core/containers.hpp"
#include "machines/gpnpu/compiler/lower/lower.hpp"
#include "support/chips.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

Parameters chip_with(const std::vector<std::string>& overrides) {
  return read_parameters(config_with(declared_parameters(), overrides));
}

Program compiled(const std::string& lines, const std::vector<std::string>& overrides = {}) {
  return compile(network(lines), chip_with(overrides));
}

TEST(GpnpuCompiler, ChoosesAMappingByTheSizeOfTheMap) {
  const auto mapping = [](const std::string& lines) {
    return compiled(lines).labels.at(0).mapping;
  };
  EXPECT_THAT(mapping("input x i8[1,64,80,80]\ny = Conv(x, i8[64,64,3,3]) pads=1"),
              HasSubstr("pixel per PE, 9 tiles"));
  EXPECT_THAT(mapping("input x i8[1,256,14,14]\ny = Conv(x, i8[256,256,3,3]) pads=1"),
              HasSubstr("4 partitions, 1 tile"));
  EXPECT_THAT(mapping("input x i8[1,2048]\ny = Gemm(x, i8[2048,1000])"),
              HasSubstr("channels across PEs"));
  EXPECT_THAT(mapping("input x i8[1,1024,512]\ny = MatMul(x, i8[512,1])"),
              HasSubstr("token per PE"));
}

TEST(GpnpuCompiler, ARememberedMappingCostsWhatAFreshSearchFinds) {
  const Parameters chip = chip_with({"array.lrm=1KiB"});
  MappingCache memory;
  Group group;
  Region scratch;
  for (int seed = 0; seed < 60; ++seed) {
    const Graph source = random_network(seed / 2).graph;
    const KernelGraph graph = lower(source, Patterns(source), chip);
    Conditions conditions{chip, graph, seed % 3 == 0, 1, Bytes(kKiB << (seed % 8)), {}};
    conditions.guess_places(Bytes(seed % 2 == 0 ? kMiB : kKiB));
    for (int64_t first = 0; first < count_of(graph.kernels); ++first) {
      const bool joins = first + 1 < count_of(graph.kernels) &&
                         obstacle_to_joining(graph, first, first + 1) == Obstacle::none;
      analyze(graph, first, first + (joins ? 1 : 0), group);
      EXPECT_EQ(memory.choose(conditions, group).value_or(Choice()).cost,
                choose_mapping(conditions, group, scratch).value_or(Choice()).cost)
          << seed;
    }
  }
}

TEST(GpnpuCompiler, AddressesAloneTransposeRepeatAndPadForAProductOrAWindow) {
  EXPECT_EQ(compiled(R"(input q i8[2,4,64,32]
    input k i8[2,1,64,32]
    e = Expand(k) shape=[2,4,64,32]
    t = Transpose(e) perm=[0,1,3,2]
    y = MatMul(q, t))")
                .absorbed_nodes.size(),
            2);
  EXPECT_EQ(compiled(R"(input x i8[1,8,32,32]
    a = Conv(x, i8[8,8,1,1])
    last = Transpose(a) perm=[0,2,3,1]
    p = Pad(last) pads=[0,1,1,0,0,1,1,0]
    first = Transpose(p) perm=[0,3,1,2]
    y = Conv(first, i8[8,8,3,3]))")
                .absorbed_nodes.size(),
            3);
}

TEST(GpnpuCompiler, HalosComeThroughTheBorderAndAWideOneInSteps) {
  // Two tiles each way read 2 rows and 2 columns twice.
  const Region small =
      compiled("input x i8[1,8,64,64]\ny = Conv(x, i8[256,8,3,3]) pads=1").regions.at(0);
  EXPECT_EQ(small.loops.tiles, 4);
  EXPECT_EQ(small.loads.at(0).bytes, Bytes(8) * 66 * 66);
  EXPECT_EQ(compiled("input x i8[1,8,64,64]\ny = MaxPool(x) kernel_shape=7 pads=3")
                .regions.at(0)
                .loops.tiles,
            4);
}

TEST(GpnpuCompiler, FusesAndNeitherSplitNorConcatCopies) {
  const std::string block = R"(input x i8[1,32,60,60]
    a = Conv(x, i8[32,32,1,1])
    s = Split(a) axis=1 num_outputs=2
    b = Conv(s@1, i8[16,16,3,3]) pads=1
    r = Add(b, s@1)
    c = Concat(s@0, s@1, r) axis=1
    y = Conv(c, i8[32,48,1,1]))";
  const Program fused = compiled(block);
  ASSERT_EQ(fused.regions.size(), 1);
  EXPECT_EQ(fused.regions[0].stages.size(), 4);
  EXPECT_EQ(fused.regions[0].loads.size() + fused.regions[0].stores.size(), 2);
  EXPECT_EQ(fused.absorbed_nodes.size(), 2);
  EXPECT_EQ(compiled(block, {"compiler.fusion=false"}).regions.size(), 4);
}

TEST(GpnpuCompiler, TilesAttentionOverKeysWhenTheLrmIsSmall) {
  const std::string attention =
      "input q i8[1,1000,32]\ninput x i8[1,32,1000]\nk = Relu(x)\nv = Relu(q)\n"
      "s = MatMul(q, k)\np = Softmax(s)\ny = MatMul(p, v)";
  const Program small = compiled(attention, {"array.lrm=1kB"});
  EXPECT_EQ(small.labels.back().hand_written, "attention");
  EXPECT_GE(small.regions.back().loops.chunks, 5);
  EXPECT_EQ(compiled(attention, {"array.lrm=256"}).labels.back().hand_written, "");
}

TEST(GpnpuCompiler, SaysWhichMemoryToEnlarge) {
  const std::string conv = "input x f32[1,64,64,64]\ny = Conv(x, f32[64,64,3,3])";
  EXPECT_THAT(refusal<CannotRun>([&] { compiled(conv, {"array.lrm=64"}); }),
              AllOf(HasSubstr("'y' (Conv) needs"), HasSubstr("array.lrm")));
  EXPECT_THAT(refusal<CannotRun>([&] { compiled(conv, {"ocm.size=1kB"}); }), HasSubstr("ocm.size"));
}

struct Buffer {
  Span span;
  int64_t first;
  int64_t last;
};

void expect_disjoint(const std::vector<Buffer>& buffers, Bytes capacity) {
  for (const Buffer& a : buffers) {
    ASSERT_LE(a.span.end(), capacity);
    for (const Buffer* b = buffers.data(); b != &a; ++b) {
      ASSERT_TRUE(a.last < b->first || b->last < a.first || a.span.end() <= b->span.address ||
                  b->span.end() <= a.span.address);
    }
  }
}

/// Lives are taken from the transfers, not from the compiler's own bookkeeping.
std::vector<Buffer> ocm_buffers(const Program& program) {
  const int64_t end = count_of(program.regions);
  std::vector<Buffer> buffers{{program.weights.buffer, 0, end}};
  std::map<int64_t, Buffer> tensors;
  for (int64_t index = 0; index < end; ++index) {
    const Region& region = program.regions[index];
    buffers.push_back({region.resident_weights, 0, end});
    for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
      for (const Transfer& transfer : *transfers) {
        if (transfer.ocm.address >= program.rings.address) {
          buffers.push_back({transfer.ocm, index, index});
        } else {
          tensors.try_emplace(transfer.piece, Buffer{transfer.ocm, index, index})
              .first->second.last = index;
        }
      }
    }
  }
  for (const auto& entry : tensors) buffers.push_back(entry.second);
  return buffers;
}

TEST(GpnpuCompiler, BuffersNeverOverlapOrOverflowAndNoOperatorIsLost) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Workload workload = random_network(seed);
    const Parameters chip = chip_with(random_gpnpu(seed));
    const Program program = compile(workload, chip);
    expect_disjoint(ocm_buffers(program), chip.ocm);
    EXPECT_LE(program.ocm_peak, chip.ocm);
    std::vector<NodeId> nodes;
    for (size_t i = 0; i < program.regions.size(); ++i) {
      expect_disjoint(mapped(program.regions[i].lrm,
                             [](const LrmBuffer& b) {
                               return Buffer{b.span, b.first, b.last};
                             }),
                      chip.lrm);
      append(nodes, program.labels[i].nodes);
    }
    std::sort(nodes.begin(), nodes.end());
    EXPECT_EQ(nodes, sequence<NodeId>(0, count_of(workload.graph.nodes())));
  }
}

}  // namespace
}  // namespace npusim::gpnpu
