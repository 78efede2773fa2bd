#include "driver/checking.hpp"
#include "support/laws.hpp"

namespace npusim {
namespace {

constexpr const char* kLargeProduct = R"(input x f32[1,256,1024]
  t = Transpose(x) perm=[0,2,1]
  p = MatMul(x, t)
)";
constexpr const char* kSmallAttention = R"(q = Slice(p) axes=[1,2] starts=[0,0] ends=[16,16]
  s = Softmax(q)
  y = MatMul(s, q))";

TEST(DataflowRewrite, ChangesNothingWithoutAFinding) {
  const Config config = load_config("hailo8");
  const Workload workload = network(kLargeProduct + std::string("y = Relu(p)"));
  const Rewritten after = rewrite(config, workload, false);
  EXPECT_EQ(to_json(run(after.config, after.workload)), to_json(run(config, workload)));
}

TEST(DataflowRewrite, PinsOnlyTheProductsOnWhichItsRuleFired) {
  const Config config = load_config("hailo8");
  const Workload workload = network(kLargeProduct + std::string(kSmallAttention));
  const Rewritten after = rewrite(config, workload, false);
  EXPECT_TRUE(after.config.flag("compiler.pin_matmul"));
  const double fps = run(config, workload).fps;
  EXPECT_EQ(run(after.config, after.workload).fps, fps);
  EXPECT_LT(run(load_config("hailo8", {"compiler.pin_matmul=true"}), workload).fps, fps / 2);
}

TEST(DataflowRewrite, NeverGoesAgainstSet) {
  const Config config = load_config("hailo8", {"compiler.pin_matmul=false"});
  const Workload workload = network(kLargeProduct + std::string(kSmallAttention));
  const Rewritten after = rewrite(config, workload);
  EXPECT_FALSE(after.config.flag("compiler.pin_matmul"));
  EXPECT_EQ(after.tables[0].at(0, "applied"), Value(false));
  EXPECT_THAT(check(config, workload).findings.at(0).workaround, HasSubstr("--set turns"));
}

}  // namespace
}  // namespace npusim
