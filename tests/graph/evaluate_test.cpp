#include "graph/evaluate/evaluate.hpp"

#include "core/containers.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

/// m is the matrix [[1, 2, 3], [4, 5, 6]].
Values evaluated(const std::string& operation, size_t output = 0) {
  const Graph graph = network("const m i64[2,3]{1,2,3,4,5,6}\ny = " + operation).graph;
  const Node& node = graph.node(0);
  const auto inputs = mapped(node.inputs, [&](TensorId id) { return &graph.tensor(id).values; });
  return evaluate(graph.signature(node), inputs, graph.infer(node)).value().at(output);
}

TEST(Evaluate, GivesValuesWorkedOutByHand) {
  const std::vector<std::pair<std::string, Values>> cases{
      {"Div(i64[2]{7,-7}, i64[]{2})", {3, -3}},
      {"Mod(i64[2]{7,-7}, i64[]{3})", {1, 2}},
      {"Mod(i64[2]{7,-7}, i64[]{3}) fmod=1", {1, -1}},
      {"Where(bool[2,1]{1,0}, m, i64[]{9})", {1, 2, 3, 9, 9, 9}},
      {"Cast(f32[2]{2.9,-2.9}) to=i64", {2, -2}},
      {"Transpose(m)", {1, 4, 2, 5, 3, 6}},
      {"Concat(m, i64[2,1]{7,8}) axis=-1", {1, 2, 3, 7, 4, 5, 6, 8}},
      {"Slice(m) starts=-1 ends=-99 axes=1 steps=-2", {3, 1, 6, 4}},
      {"Pad(i64[3]{1,2,3}) pads=[2,1] mode=reflect", {3, 2, 1, 2, 3, 2}},
      {"Pad(i64[2]{1,2}) pads=[1,-1] value=7", {7, 1}},
      {"Tile(i64[2]{1,2}) repeats=2", {1, 2, 1, 2}},
      {"Gather(m, i64[2]{-1,0}) axis=1", {3, 1, 6, 4}},
      {"GatherElements(m, i64[1,3]{1,0,1})", {4, 2, 6}},
      {"GatherND(m, i64[2,2]{1,2,0,1})", {6, 2}},
      {"ScatterND(m, i64[1,1]{0}, i64[1,3]{7,8,9})", {7, 8, 9, 4, 5, 6}},
      {"ReduceProd(m) axes=1", {6, 120}},
      {"CumSum(m) axis=1 exclusive=1 reverse=1", {5, 3, 0, 11, 6, 0}},
      {"Trilu(m) upper=0", {1, 0, 0, 4, 5, 0}},
  };
  for (const auto& [operation, values] : cases)
    EXPECT_EQ(evaluated(operation), values) << operation;
  EXPECT_EQ(evaluated("Split(m) axis=1 split=[1,2]", 1), (Values{2, 3, 5, 6}));
  EXPECT_EQ(evaluated("TopK(i64[4]{5,9,5,1}) k=2", 1), (Values{1, 0}));
  EXPECT_THAT(refusal([] { evaluated("Gather(m, i64[]{2})"); }), HasSubstr("index 2 is outside"));
}

}  // namespace
}  // namespace npusim
