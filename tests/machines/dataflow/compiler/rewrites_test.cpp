#include "machines/dataflow/compiler/rewrites.hpp"

#include "formats/trace/trace.hpp"
#include "io/text.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"
#include "support/reference.hpp"

namespace npusim {
namespace {

using Given = std::map<std::string, Values>;

/// A graph whose node y is rewritten, and random data for both forms.
class Proof {
 public:
  /// Each ? in `lines` becomes random values for the constant before it.
  Proof(std::string lines, const Rewrite& rewrite) {
    for (size_t mark = lines.find('?'); mark != std::string::npos; mark = lines.find('?')) {
      const size_t open = lines.rfind('[', mark) + 1;
      lines.replace(
          mark, 1,
          fmt::format(
              "{{{}}}",
              fmt::join(random(product(parse_shape(lines.substr(open, mark - open - 1)))), ",")));
    }
    before = (has_part(lines, "output") ? traced(lines) : network(lines)).graph;
    after = rewritten(
        before, [&](const Node& node) { return node.name == "y" ? rewrite : nullptr; },
        [&](const Node&, const std::string& why) { refusal = why; });
    for (const TensorId input : before.inputs())
      given[before.tensor(input).name] = random(before.elements(input));
  }

  /// From -1.5 to 1.5, or whole numbers from `least` to `most`.
  Values random(int64_t count, int64_t least = 0, int64_t most = 0) {
    return mapped(sequence<int64_t>(0, count), [&](int64_t) {
      return least < most ? real(dice_.between(least, most)) : real(dice_.between(-384, 384)) / 256;
    });
  }

  /// The largest difference. `spoilt` replaces values in the rewritten form alone.
  double error(Given spoilt = {}) const { return error_against(before, std::move(spoilt)); }
  double error_against(const Graph& definition, Given spoilt = {}) const {
    EXPECT_EQ(refusal, "");
    spoilt.insert(given.begin(), given.end());
    const std::vector<Values> wanted = run_reference(definition, given);
    const std::vector<Values> found = run_reference(after, spoilt);
    double largest = 0;
    for (size_t i = 0; i < wanted.size(); ++i) {
      EXPECT_TRUE(after.tensor(after.outputs()[i].tensor).type ==
                  definition.tensor(definition.outputs()[i].tensor).type);
      for (size_t k = 0; k < wanted[i].size(); ++k)
        largest = std::max(
            largest, std::isnan(found[i].at(k)) ? 1 : std::abs(wanted[i][k] - found[i].at(k)));
    }
    return largest;
  }

  /// The error once the text of the rewritten form has `from` replaced by `to`.
  double error_with(const std::string& from, const std::string& to) {
    Workload workload;
    workload.graph = after;
    after =
        parse_workload(replaced(write_trace(workload), from, to), WorkloadFormat::trace, "spoilt")
            .graph;
    return error();
  }

  Graph before;
  Graph after;
  Given given;
  std::string refusal = "not tried";

 private:
  Dice dice_{7};
};

constexpr double kExact = 1e-4;
constexpr double kWrong = 1e-2;

TEST(Rewrites, ConvolutionAndDepthToSpace) {
  for (const char* operands :
       {"f32[4,3,2,2]?, f32[3]?) strides=2", "f32[4,3,4,4]?, f32[6]?) strides=4 group=2",
        "f32[4,2,4,4]?) strides=4 pads=1"}) {
    Proof proof(std::string("input x f32[2,4,3,5]\ny = ConvTranspose(x, ") + operands,
                rewrites::convolution_and_depth_to_space);
    EXPECT_LT(proof.error(), kExact) << operands;
    EXPECT_GT(proof.error_with("CRD", "DCR"), kWrong);
  }
}

TEST(Rewrites, ExtendedKernelAndCrop) {
  Proof proof("input x f32[1,2,4,5]\ny = ConvTranspose(x, f32[2,3,3,3]?, f32[3]?) strides=2 pads=1",
              rewrites::extended_kernel_and_crop);
  EXPECT_LT(proof.error(), kExact);
  EXPECT_GT(proof.error_with("pads=[1,1,1,1]", "pads=[0,0,2,2]"), kWrong);
}

TEST(Rewrites, PadAndCrop) {
  for (const char* attributes : {"dilations=3 pads=3", "dilations=2 auto_pad=SAME_UPPER strides=2",
                                 "dilations=2 pads=[0,1,0,1] strides=3"}) {
    Proof proof(
        std::string("input x f32[1,2,7,19]\ny = Conv(x, f32[3,2,3,3]?, f32[3]?) ") + attributes,
        rewrites::pad_and_crop);
    EXPECT_LT(proof.error(), kExact) << attributes;
    EXPECT_EQ(proof.after.shape(proof.after.node(1).outputs[0]).back() % 8, 0);
    EXPECT_GT(proof.error_with("Pad(x) pads=[0,0,0,0,0,0,0,", "Pad(x) pads=[0,0,1,0,0,0,-1,"),
              kWrong);
  }
}

TEST(Rewrites, GroupNormFromPlainOperators) {
  for (const char* lines :
       {"input x f32[2,4,3,5]\ny = GroupNormalization(x, f32[4]?, f32[4]?) num_groups=1",
        "input x f32[1,4,9]\ny = GroupNormalization(x, f32[1]?, f32[1]?) num_groups=1 epsilon=0.1",
        "input x f32[2,4,3,5]\ng = Reshape(x) shape=[0,1,-1]\nn = InstanceNormalization(g, "
        "f32[1]?, f32[1]?)\ny = Reshape(n) shape=[2,4,3,5]"}) {
    Proof proof(lines, rewrites::group_norm_from_plain_operators);
    EXPECT_LT(proof.error(), kExact) << lines;
    EXPECT_FALSE(any_of(proof.after.nodes(),
                        [](const Node& node) { return node.is(Family::normalization); }));
    EXPECT_GT(proof.error_with("Sqrt(", "Abs("), kWrong);
  }
}

TEST(Rewrites, GridSample) {
  const std::string lines = "input x f32[2,3,4,5]\ninput g f32[2,3,6,2]\ny = GridSample(x, g) ";
  for (const char* attributes :
       {"", "align_corners=1", "padding_mode=border", "padding_mode=border align_corners=1"})
    EXPECT_LT(Proof(lines + attributes, rewrites::expand_grid_sample).error(), kExact)
        << attributes;
  // Some offsets lie outside the image, so the form without the clamp is not the border's.
  EXPECT_GT(Proof(lines, rewrites::expand_grid_sample)
                .error_against(network(lines + "padding_mode=border").graph),
            kWrong);
  EXPECT_THAT(Proof(lines + "mode=nearest", rewrites::expand_grid_sample).refusal,
              HasSubstr("only bilinear"));
}

TEST(Rewrites, GatherElements) {
  for (const auto& [data, indices] :
       {std::pair("2,5,3", "2,4,3"), std::pair("3,5", "2,7"), std::pair("1,5,2,3", "1,2,2,2")}) {
    Proof proof(fmt::format("input x f32[{}]\ninput i i64[{}]\ny = GatherElements(x, i) axis=1",
                            data, indices),
                rewrites::expand_gather_elements);
    proof.given["i"] = proof.random(count_of(proof.given["i"]), -5, 4);
    EXPECT_LT(proof.error(), kExact) << data;
    EXPECT_GT(
        proof.error({{"i", mapped(proof.given["i"], [](double index) { return index + 0.25; })}}),
        kWrong);
  }
}

TEST(Rewrites, ScatterNd) {
  for (const auto& [indices, updates] :
       {std::pair("3,1", "3,4,2"), std::pair("2,2,2", "2,2,2"), std::pair("2", "2")}) {
    Proof proof(
        fmt::format("input x f32[4,4,2]\ninput i i64[{}]\ninput u f32[{}]\ny = ScatterND(x, i, u)",
                    indices, updates),
        rewrites::expand_scatter_nd);
    proof.given["i"] = proof.random(count_of(proof.given["i"]), -4, 3);
    EXPECT_LT(proof.error(), kExact) << indices;
    EXPECT_GT(
        proof.error({{"i", mapped(proof.given["i"], [](double index) { return index + 0.25; })}}),
        kWrong);
  }
  Proof adding(
      "input x f32[3]\ninput i i64[2,1]\ninput u f32[2]\ny = ScatterND(x, i, u) reduction=add",
      rewrites::expand_scatter_nd);
  EXPECT_EQ(run_reference(adding.after, {{"x", {1, 2, 3}}, {"i", {1, 1}}, {"u", {10, 20}}})[0],
            (Values{1, 32, 3}));
}

TEST(Rewrites, TopK) {
  for (const char* attributes : {"axis=1 k=3", "axis=-1 k=2 largest=0", "axis=1 k=6"}) {
    Proof proof(
        std::string("input x f32[2,6,6]\ny = TopK(x) ") + attributes + "\noutput y@0\noutput y@1",
        rewrites::expand_top_k);
    EXPECT_LT(proof.error(), kExact) << attributes;
    proof.given["x"] = proof.random(72, 0, 2);
    EXPECT_LT(proof.error(), kExact) << "with ties";
    EXPECT_GT(proof.error({{"tie_break", Values(6, 0)}}), kWrong);
    proof.given["x"] =
        mapped(proof.given["x"], [](double x) { return x * rewrites::kTopKResolution / 4; });
    EXPECT_GT(proof.error(), kWrong) << "below the resolution";
  }
}

TEST(Rewrites, KeepTheLoopTurnAndTheQuantization) {
  const Proof proof(
      "input x f32[1,4,3,5]\n"
      "y = ConvTranspose(x, f32[4,3,2,2]) strides=2 turn=3 weight_bits=4 group_size=2",
      rewrites::convolution_and_depth_to_space);
  const std::vector<Node>& nodes = proof.after.nodes();
  ASSERT_EQ(nodes.size(), 2);
  for (const Node& node : nodes) EXPECT_EQ(node.turn, 3) << node.name;
  EXPECT_EQ(nodes[0].bits.weight, 4);
  EXPECT_EQ(nodes[0].group_size, 2);
  EXPECT_EQ(nodes[1].bits.weight, 0);
}

TEST(Rewrites, AnAbsurdExpansionIsRefusedWithItsSize) {
  EXPECT_EQ(
      Proof("input x f32[1,8400]\ny = TopK(x) k=300\noutput y@0", rewrites::expand_top_k).refusal,
      "it would take about 61,500 operators, past the limit of 4,096");
  EXPECT_THAT(Proof("input x f32[1,1,128,128]\ninput g f32[1,128,128,2]\ny = GridSample(x, g)",
                    rewrites::expand_grid_sample)
                  .refusal,
              HasSubstr("268,435,456 elements"));
}

}  // namespace
}  // namespace npusim
