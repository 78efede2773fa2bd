// A mask or a cache costs the same however it is written.
#include <fmt/format.h>

#include "support/laws.hpp"

namespace npusim {
namespace {

void expect_alike(const std::string& lines, const std::string& twin) {
  for (const std::string name : {"qc_u", "ascend310p"}) {
    const Config config = load_config(name);
    EXPECT_NEAR(
        run(config, network(lines)).cycles.real() / run(config, network(twin)).cycles.real(), 1,
        0.1)
        << name;
  }
}

/// `masking` makes m from the scores s.
std::string attention_over(int64_t tokens, int64_t keys, const std::string& masking) {
  return fmt::format(R"(input x f32[1,8,{0},64]
    input k f32[1,8,{1},64]
    input v f32[1,8,{1},64]
    q = Relu(x)
    t = Transpose(k) perm=[0,1,3,2]
    s = MatMul(q, t)
    {2}
    p = Softmax(m)
    y = MatMul(p, v))",
                     tokens, keys, masking);
}

TEST(MaskCosts, AWindowCostsAsTwoTriangles) {
  expect_alike(
      attention_over(1024, 1024,
                     "m = Add(s, f32[1024,1024]) columns=[0,1023] diagonals=[-63,0] exact=1"),
      attention_over(1024, 1024, "c = Trilu(s) upper=0\nm = Trilu(c) upper=1 k=-63"));
}

TEST(MaskCosts, KeysThatNoTokenSeesAreNotRead) {
  expect_alike(attention_over(1, 16384, "m = Add(s, f32[16384]) columns=[0,4095] exact=1"),
               attention_over(1, 4096, "m = Identity(s)"));
  expect_alike(attention_over(2048, 8192, "m = Trilu(s) upper=0"),
               attention_over(2048, 2048, "m = Trilu(s) upper=0"));
}

TEST(MaskCosts, AFixedCacheCostsAsItsFilledPart) {
  const auto step = [](int64_t rows) {
    return fmt::format(R"(input q f32[1,8,4,128]
      input old_keys f32[1,8,{0},128]
      input old_values f32[1,8,{0},128]
      keys = TensorScatter(old_keys, row, i64[1]{{127}})
      values = TensorScatter(old_values, row, i64[1]{{127}})
      t = Transpose(keys) perm=[0,1,3,2]
      s = MatMul(q, t)
      m = Add(s, f32[{0}]) columns=[0,127] exact=1
      p = Softmax(m)
      y = MatMul(p, values)
      output keys
      output values)",
                       rows);
  };
  const std::string row = "input row f32[1,8,1,128]\n";
  expect_alike(row + step(32768), row + step(128));
}

TEST(MaskCosts, AStackedCacheCostsAsTwo) {
  const std::string rows = R"(input x f32[1,12,1,64]
    q = MatMul(x, f32[64,64])
    k = MatMul(x, f32[64,64])
    )";
  const std::string attention = R"(
    keys = Concat(old_keys, k) axis=2
    t = Transpose(keys) perm=[0,1,3,2]
    s = MatMul(q, t)
    p = Softmax(s)
    v = MatMul(x, f32[64,64])
    values = Concat(old_values, v) axis=2
    y = MatMul(p, values)
    )";
  expect_alike(rows + R"(input past f32[2,1,12,8191,64]
    old_keys = Gather(past, i64[]{0})
    old_values = Gather(past, i64[]{1}))" +
                   attention + R"(upper = Unsqueeze(keys) axes=0
    lower = Unsqueeze(values) axes=0
    present = Concat(upper, lower) axis=0
    output present)",
               rows + "input old_keys f32[1,12,8191,64]\ninput old_values f32[1,12,8191,64]" +
                   attention + "output keys\noutput values");
}

}  // namespace
}  // namespace npusim
