// What the values of masks and valid lengths say. The keys that each token sees are those of ONNX
// Runtime 1.30.
#include <functional>

#include "core/containers.hpp"
#include "formats/onnx_model.hpp"
#include "formats/tflite_model.hpp"
#include "formats/trace/trace.hpp"
#include "patterns/patterns.hpp"

namespace npusim {
namespace {

using Sees = std::function<bool(int64_t token, int64_t key)>;

Pattern only_attention(const Workload& workload) {
  const Patterns patterns(workload.graph);
  for (const Pattern& pattern : patterns.all()) {
    if (pattern.kind == Pattern::Kind::attention) return pattern;
  }
  throw std::logic_error("there is no attention");
}

/// The scores of one head that are computed, and the masks that are read. A trace must say the
/// same.
Shape scores_and_masks(const Workload& workload) {
  const auto of = [](const Workload& read) {
    const Pattern pattern = only_attention(read);
    const Visibility& seen = pattern.attention.visibility;
    return Shape{std::llround(seen.mean_keys(1) * real(seen.tokens)), count_of(pattern.inputs) - 3};
  };
  const std::string trace = write_trace(workload);
  EXPECT_LT(trace.size(), 8000);
  const Workload again = parse_workload(trace, WorkloadFormat::trace, "again");
  EXPECT_EQ(again.hash, workload.hash);
  EXPECT_EQ(of(again), of(workload));
  return of(workload);
}

template <typename Element>
std::string mask_bytes(int64_t tokens, int64_t keys, const Sees& sees, Element yes, Element no) {
  std::vector<Element> elements;
  for (int64_t i = 0; i < tokens * keys; ++i)
    elements.push_back(sees(i / keys, i % keys) ? yes : no);
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)};
}

OnnxModel::Proto& inline_tensor(OnnxModel& model, const std::string& name, const Shape& shape,
                                int type) {
  OnnxModel::Proto& tensor = model.weights(name, shape, type);
  tensor.clear_data_location();
  return tensor;
}

/// The keys are a cache, so that a mask without values would count as causal.
OnnxModel with_operands(int64_t tokens, int64_t keys) {
  OnnxModel model(24);
  model.input("x", fmt::format("1,1,{},8", tokens));
  model.input("k", fmt::format("1,1,{},8", keys));
  model.input("v", fmt::format("1,1,{},8", keys));
  model.node("q", "Relu", "x");
  return model;
}

OnnxModel attention_with_mask(int64_t tokens, int64_t keys, const Sees& sees) {
  OnnxModel model = with_operands(tokens, keys);
  inline_tensor(model, "mask", {tokens, keys}, OnnxModel::Proto::BOOL)
      .set_raw_data(mask_bytes<char>(tokens, keys, sees, 1, 0));
  model.node("y", "Attention", "q k v mask");
  return model;
}

/// A node of `type` turns the scores s into the softmax's input.
OnnxModel spelled_out(OnnxModel model, const std::string& type, const std::string& inputs) {
  model.node("t", "Transpose", "k", {{"perm", Shape{0, 1, 3, 2}}});
  model.node("s", "MatMul", "q t");
  model.node("masked", type, inputs);
  model.node("p", "Softmax", "masked");
  model.node("y", "MatMul", "p v");
  return model;
}

bool in_window(int64_t token, int64_t key) { return key <= token && key > token - 16; }
/// The scores of that window over `tokens` tokens.
int64_t window_scores(int64_t tokens) { return 16 * tokens - 15 * 16 / 2; }

TEST(Masks, EveryBandIsReadFromItsValues) {
  constexpr int64_t tokens = 12;
  for (const int64_t keys : {7, 12, 20}) {
    for (const int64_t lowest : {-30, -3, 0, 2}) {
      for (const int64_t highest : {2, 5, 30}) {
        for (const auto& columns : {Shape{0, 30}, Shape{4, 30}, Shape{1, 5}}) {
          const Sees sees = [&](int64_t token, int64_t key) {
            return key - token >= lowest && key - token <= highest && key >= columns[0] &&
                   key <= columns[1];
          };
          const std::string flags = mask_bytes<char>(tokens, keys, sees, 1, 0);
          const Shape expected{std::count(flags.begin(), flags.end(), 1), 0};
          SCOPED_TRACE(
              fmt::format("{} keys, {} to {}, from {}", keys, lowest, highest, columns[0]));
          EXPECT_EQ(scores_and_masks(attention_with_mask(tokens, keys, sees).read()), expected);
          OnnxModel model = with_operands(tokens, keys);
          inline_tensor(model, "mask", {tokens, keys}, OnnxModel::Proto::FLOAT)
              .set_raw_data(mask_bytes<float>(tokens, keys, sees, 0, -1e4));
          EXPECT_EQ(scores_and_masks(spelled_out(model, "Add", "s mask").read()), expected);
        }
      }
    }
  }
}

TEST(Masks, ALargeMaskIsReadWhereverTheFileHoldsIt) {
  constexpr int64_t size = 600;
  const ScratchFolder folder;
  const std::string bytes = mask_bytes<float>(size, size, in_window, 0, -HUGE_VALF);
  folder.write("data", "skip" + bytes);
  for (const std::string place : {"raw", "listed", "external"}) {
    OnnxModel model = with_operands(size, size);
    OnnxModel::Proto& mask = inline_tensor(model, "mask", {size, size}, OnnxModel::Proto::FLOAT);
    if (place == "raw") mask.set_raw_data(bytes);
    for (int64_t i = 0; place == "listed" && i < size * size; ++i)
      mask.add_float_data(in_window(i / size, i % size) ? 0 : -HUGE_VALF);
    if (place == "external") {
      mask.set_data_location(OnnxModel::Proto::EXTERNAL);
      for (const auto& [key, value] : {std::pair("location", "data"), std::pair("offset", "4")}) {
        mask.add_external_data()->set_key(key);
        mask.mutable_external_data()->rbegin()->set_value(value);
      }
    }
    model.node("y", "Attention", "q k v mask");
    EXPECT_THAT(scores_and_masks(load_workload(folder.write("m.onnx", model.bytes()))),
                ElementsAre(window_scores(size), 0))
        << place;
  }
}

TEST(Masks, ALargeMaskIsComputedFromConstants) {
  constexpr int64_t size = 400;
  OnnxModel ranges = with_operands(size, size);
  ranges.integers("zero", {0}, true);
  ranges.integers("one", {1}, true);
  ranges.integers("size", {size}, true);
  ranges.integers("width", {16}, true);
  ranges.integers("axis", {1});
  ranges.floats("lowest", {-3e38F});
  ranges.node("key", "Range", "zero size one");
  ranges.node("token", "Unsqueeze", "key axis");
  ranges.node("age", "Sub", "token key");
  ranges.node("later", "Less", "age zero");
  ranges.node("old", "GreaterOrEqual", "age width");
  ranges.node("hidden", "Or", "later old");
  EXPECT_THAT(scores_and_masks(spelled_out(ranges, "Where", "hidden lowest s").read()),
              ElementsAre(window_scores(size), 0));

  // The last 100 rows of a triangle, as GPT-2 cuts them from its buffer.
  OnnxModel triangle = with_operands(100, size);
  triangle.integers("shape", {1024, 1024});
  triangle.integers("above", {1}, true);
  triangle.integers("starts", {size - 100, 0});
  triangle.integers("ends", {size, size});
  triangle.floats("much", {1e4});
  triangle.node("zeros", "ConstantOfShape", "shape");
  triangle.node("full", "Add", "zeros much");
  triangle.node("upper", "Trilu", "full above");
  triangle.node("mask", "Slice", "upper starts ends");
  EXPECT_THAT(scores_and_masks(spelled_out(triangle, "Sub", "s mask").read()),
              ElementsAre(100 * 300 + 100 * 101 / 2, 0));
}

TEST(Masks, ValuesAreNeverOverruledByAGuess) {
  const Workload open = attention_with_mask(300, 300, [](int64_t, int64_t) { return true; }).read();
  OnnxModel unmasked = with_operands(300, 300);
  unmasked.node("y", "Attention", "q k v");
  EXPECT_EQ(open.hash, unmasked.read().hash);

  const Sees checkered = [](int64_t token, int64_t key) { return (token + key) % 2 == 0; };
  EXPECT_THAT(scores_and_masks(attention_with_mask(300, 300, checkered).read()),
              ElementsAre(300 * 300, 1));
  const Sees with_a_hole = [](int64_t token, int64_t key) { return key <= token && key != 77; };
  EXPECT_THAT(scores_and_masks(attention_with_mask(300, 300, with_a_hole).read()),
              ElementsAre(300 * 301 / 2, 1));

  OnnxModel biased = with_operands(64, 64);
  inline_tensor(biased, "bias", {64, 64}, OnnxModel::Proto::FLOAT)
      .set_raw_data(mask_bytes<float>(64, 64, in_window, 0, -2));
  EXPECT_THAT(scores_and_masks(spelled_out(biased, "Add", "s bias").read()),
              ElementsAre(64 * 64, 1));

  OnnxModel absent = with_operands(64, 64);
  absent.weights("mask", {64, 64});
  const Workload guessed = spelled_out(absent, "Add", "s mask").read();
  EXPECT_THAT(scores_and_masks(guessed), ElementsAre(64 * 65 / 2, 0));
  EXPECT_TRUE(only_attention(guessed).attention.presumes_causal);
}

TEST(Masks, PaddingKeepsTheWindowOfAConstantPart) {
  OnnxModel model = with_operands(64, 64);
  model.input("padding", "1,64");
  inline_tensor(model, "window", {64, 64}, OnnxModel::Proto::FLOAT)
      .set_raw_data(mask_bytes<float>(64, 64, in_window, 0, -1e9));
  model.node("mask", "Add", "window padding");
  const Workload workload = spelled_out(model, "Add", "s mask").read();
  EXPECT_THAT(scores_and_masks(workload), ElementsAre(window_scores(64), 1));
  EXPECT_FALSE(only_attention(workload).attention.presumes_causal);
}

TEST(Masks, ALargeInputMaskTakesAValue) {
  OnnxModel model = with_operands(300, 300);
  model.input("mask", "300,300");
  model.node("y", "Attention", "q k v mask");
  ReadOptions options;
  options.values["mask"] = {0};
  EXPECT_THAT(scores_and_masks(model.read(options)), ElementsAre(300 * 300, 0));
}

TEST(Masks, ATfliteMaskIsReadToo) {
  const std::string bytes = mask_bytes<float>(64, 64, in_window, 0, -1e9);
  TfliteModel model;
  for (const char* name : {"q", "k", "v"}) model.input(name, {2, 64, 8});
  model.constant("mask", {64, 64}, "FLOAT32",
                 fmt::format("data: [{}]",
                             fmt::join(mapped(bytes, [](char byte) { return byte & 255; }), ",")));
  model.op("s", "BATCH_MATMUL", "q k", "BatchMatMul adj_y: true");
  model.op("masked", "ADD", "s mask");
  model.op("p", "SOFTMAX", "masked");
  model.op("y", "BATCH_MATMUL", "p v");
  EXPECT_THAT(scores_and_masks(model.read()), ElementsAre(window_scores(64), 0));
}

TEST(Masks, CausalQueriesFollowThePastOrEndWithTheValidKeys) {
  const auto causal = [](int64_t tokens, int64_t keys, const std::string& more) {
    OnnxModel model = with_operands(tokens, keys);
    if (has_part(more, "past")) model.input("past", "1,1,3,8");
    model.integers("valid", {6});
    model.node("y", "Attention", "q k v" + more, {{"is_causal", 1}});
    return scores_and_masks(model.read())[0];
  };
  EXPECT_EQ(causal(3, 8, ""), 1 + 2 + 3);
  EXPECT_EQ(causal(1, 8, ""), 1);
  EXPECT_EQ(causal(5, 3, ""), 1 + 2 + 3 + 3 + 3);
  EXPECT_EQ(causal(2, 5, "  past past"), 4 + 5);
  EXPECT_EQ(causal(2, 8, "    valid"), 5 + 6);
}

TEST(Masks, AFixedCacheIsReadAsFarAsItIsFilled) {
  OnnxModel model = with_operands(1, 4096);
  model.input("position", "1", OnnxModel::Proto::INT64);
  model.integers("one", {1});
  model.node("keys", "TensorScatter", "k q position");
  model.node("values", "TensorScatter", "v q position");
  model.node("valid", "Add", "position one");
  model.node("y", "Attention", "q keys values    valid");
  const Workload unknown = model.read();
  EXPECT_EQ(unknown.macs(), 2 * 4096 * 8);
  EXPECT_THAT(unknown.notices, ElementsAre(Says("--value position=V")));

  ReadOptions options;
  options.values["position"] = {99};
  const Workload known = model.read(options);
  EXPECT_EQ(known.macs(), 2 * 100 * 8);
  EXPECT_THAT(scores_and_masks(known), ElementsAre(100, 0));
  EXPECT_THAT(known.notices, ElementsAre());
  options.values["position"] = {4096};
  EXPECT_THAT(model.problem(options), HasSubstr("is 4097, but it has 4096 keys"));
}

TEST(Masks, ANoteInATraceMustBeARange) {
  EXPECT_THAT(refusal([] { network("input x f32[4,4]\ny = Add(x, f32[4,4]) columns=3"); }),
              HasSubstr("'columns' must be the first and the last"));
}

}  // namespace
}  // namespace npusim
