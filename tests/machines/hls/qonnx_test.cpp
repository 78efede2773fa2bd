#include "driver/checking.hpp"
#include "support/laws.hpp"

namespace npusim {
namespace {

/// A dense layer of 16 × 8 under Resource at RF 4, which has 32 multipliers.
Result dense_with_widths(const std::string& widths, std::vector<std::string> overrides = {}) {
  append(overrides, {"hls.strategy=resource", "hls.reuse_factor=4"});
  return run(default_config("hls", overrides),
             network("input x f32[1,16]\ny = MatMul(x, f32[16,8]) " + widths));
}

std::optional<double> first_layers(const Result& result, std::string_view column) {
  return number_in(result.layers.at(0, column));
}

TEST(HlsWidths, BothOperandsDecideTheDsps) {
  const auto dsps = [](const std::string& widths) {
    return first_layers(dense_with_widths(widths), "dsps");
  };
  EXPECT_EQ(dsps("input_bits=6 weight_bits=6"), 0);
  EXPECT_EQ(dsps("input_bits=16 weight_bits=16"), 32);
  EXPECT_EQ(dsps("input_bits=16 weight_bits=1"), 0);
  EXPECT_EQ(dsps("input_bits=16 weight_bits=6"), std::nullopt);
  EXPECT_EQ(dsps("weight_bits=6"), std::nullopt);
  // Neither the weights nor the input has a quantizer, so both are of the model's type.
  EXPECT_EQ(dsps("output_bits=6 precision=int8"), 32);
}

TEST(HlsWidths, AQuantizerGoesBeforeTheConfig) {
  const std::vector<std::string> asked{"hls.layers=y.Precision=ap_fixed<12,4>"};
  const Result fixed = dense_with_widths("input_bits=6 weight_bits=3 output_bits=5", asked);
  EXPECT_EQ(first_layers(fixed, "input_bits"), 6);
  EXPECT_EQ(first_layers(fixed, "weight_bits"), 3);
  EXPECT_EQ(first_layers(fixed, "output_bits"), 5);
  EXPECT_EQ(fixed.ext_write, Bytes(5));
  EXPECT_THAT(fixed.warnings, ElementsAre(Says("keep the 3 bits of their quantizer")));

  const Result open = dense_with_widths("input_bits=6", asked);
  EXPECT_EQ(first_layers(open, "weight_bits"), 12);
  EXPECT_THAT(open.warnings, testing::IsEmpty());
}

TEST(HlsRefusals, NameWhatHasNoModel) {
  for (const auto& [lines, reason] :
       {std::pair("input x f32[5,1,4]\ninput w f32[1,8,4]\ny = LSTM(x, w, f32[1,8,2])",
                  "weights change"),
        std::pair("input x f32[1,8]\ny = NonZero(x)", "depends on the data"),
        std::pair("input x f32[1,8,1]\ny = DFT(x)", "Fourier transform"),
        std::pair("input x f32[1,8]\nr = Relu(x)\ny = Tanh(r) turn=1", "in a loop"),
        std::pair("input x f32[1,8]\ns = Sigmoid(x) turn=1\ny = Mul(x, s) turn=1", "in a loop")}) {
    const Workload workload = network(lines);
    EXPECT_THAT(refusal<CannotRun>([&] { run(default_config("hls", {}), workload); }),
                HasSubstr(reason));
    EXPECT_THAT(check(default_config("hls", {}), workload).operators.back().reason,
                HasSubstr(reason));
  }
}

}  // namespace
}  // namespace npusim
