// Dumps and mapping files.
#include <nlohmann/json.hpp>

#include "driver/request.hpp"
#include "formats/mapping/mapping_file.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

struct SteeredRun {
  Result result;
  std::string dump;

  nlohmann::json regions() const { return nlohmann::json::parse(dump)["regions"]; }
};

SteeredRun run_mapped(const Workload& workload, const std::string& mapping,
                      const std::vector<std::string>& overrides = {}) {
  const Config config = load_config("qc_u", overrides);
  Steering steering;
  steering.mapping = parse_mapping_file(mapping, "map", planned(config, workload).graph);
  steering.wants_dump = true;
  Harness harness;
  Result result = run(config, workload, harness, steering);
  return {std::move(result), steering.dump};
}

/// Gives the dump.
std::string expect_round_trip(const Workload& workload,
                              const std::vector<std::string>& overrides = {},
                              const std::string& mapping = "version: 1") {
  SCOPED_TRACE(workload.name + " " + join(overrides, " "));
  const SteeredRun first = run_mapped(workload, mapping, overrides);
  const SteeredRun second = run_mapped(workload, first.dump, overrides);
  EXPECT_EQ(second.result.cycles, first.result.cycles);
  EXPECT_TRUE(second.dump == first.dump);
  return first.dump;
}

Workload three_convolutions() {
  return network(R"(input x i8[1,32,16,16]
    a = Conv(x, i8[60,32,3,3]) pads=1
    relu = Relu(a)
    b = Conv(relu, i8[32,60,1,1])
    c = Conv(b, i8[32,32,1,1])
    y = Conv(c, i8[32,32,3,3]) pads=1 strides=2)");
}

Workload one_attention() {
  return network(R"(input q i8[1,4,64,32]
    input x i8[1,4,64,32]
    v = Relu(x)
    w = Sigmoid(x)
    k = Transpose(w) perm=[0,1,3,2]
    scores = MatMul(q, k)
    weights = Softmax(scores)
    y = MatMul(weights, v))");
}

TEST(Mappings, ADumpReproducesShippedNetworks) {
  for (const char* name : {"yolo26n", "mobilenet_v2", "minilm_l6", "camera_yolo26n", "sdxl_chains"})
    expect_round_trip(load_workload(name));
  const Workload resnet = load_workload("resnet18");
  EXPECT_EQ(run_mapped(resnet, "version: 1").result.cycles, run_shipped("qc_u", "resnet18").cycles);
  EXPECT_THAT(expect_round_trip(resnet, {"compiler.packing=true"}), HasSubstr("patches"));
  EXPECT_THAT(expect_round_trip(resnet, {"cores=4", "multicore.mode=split"}),
              HasSubstr("partners"));
  expect_round_trip(load_workload("resnet18", batch_of(4)), {"ocm.size=2MiB"});
  expect_round_trip(load_workload("yolo26n"), {"ocm.size=512KiB"});
}

TEST(Mappings, ADumpReproducesPlacesThatEarlierMappingsDecided) {
  EXPECT_THAT(expect_round_trip(load_workload("sdxl_unet")), HasSubstr("placed_as"));
}

TEST(Mappings, ADumpReproducesSlicesRecurrenceAndLanguageModels) {
  EXPECT_THAT(expect_round_trip(network(R"(input x u8[1,3,270,480]
    input boxes f32[25,4]
    crops = RoiAlign(x, boxes, i64[25]) output_height=224 output_width=224 sampling_ratio=1
    wide = Conv(crops, i8[64,3,3,3]) pads=1
    small = Conv(wide, i8[8,64,3,3]) pads=1 strides=2
    y = GlobalAveragePool(small))")),
              HasSubstr("\"sliced\": true"));
  const Workload lstm = network(R"(input x f32[20,2,64]
    y = LSTM(x, f32[1,1024,64], f32[1,1024,256]) hidden_size=256)");
  EXPECT_THAT(expect_round_trip(lstm), AllOf(HasSubstr("kept_weights"), HasSubstr("kernels")));
  expect_round_trip(lstm, {"array.rows=8", "array.cols=8", "array.lrm=1KiB"});
  expect_round_trip(load_workload("qwen3_0_6b"));
}

TEST(Mappings, ADumpReproducesRandomCases) {
  for (int seed = 0; seed < 90; ++seed) {
    SCOPED_TRACE(seed);
    std::vector<std::string> chip = random_gpnpu(seed);
    chip.emplace_back(seed % 2 == 0 ? "compiler.packing=true" : "compiler.packing=false");
    if (seed % 3 == 0) append(chip, {"cores=3", "multicore.mode=split"});
    expect_round_trip(seed % 5 == 0 ? parse_workload(random_trace_of_blocks(seed),
                                                     WorkloadFormat::trace, "blocks")
                                    : random_network(seed),
                      chip);
  }
}

TEST(Mappings, CutsAndRegionsAreFollowed) {
  const Workload workload = three_convolutions();
  const auto operators = [&](const std::string& mapping) {
    return mapped(run_mapped(workload, mapping).regions(), [](const nlohmann::json& region) {
      return join(region["operators"].get<std::vector<std::string>>(), " ");
    });
  };
  EXPECT_THAT(operators("cut_after: [a, b, c]"), ElementsAre("a relu", "b", "c", "y"));
  EXPECT_THAT(operators("regions: [{operators: [c, b]}]"), ElementsAre("a relu", "b c", "y"));
  EXPECT_THAT(operators("regions: [{operators: [a, b]}]"), ElementsAre("a relu b", "c", "y"));
}

TEST(Mappings, GivenValuesHoldWhereTheSearchWouldNeverTryThem) {
  const Workload workload = three_convolutions();
  for (const char* text :
       {R"({"partitions": 3, "passes": 5})", R"({"tiles": 4, "load_buffers": 1})",
        R"({"chunks": 5, "chunks_cut": "output"})", R"({"window": "taps_by_dma", "chunks": 7})"}) {
    const std::string file = fmt::format("regions: [{{operators: [a], mapping: {}}}]", text);
    const nlohmann::json wanted = nlohmann::json::parse(text);
    const SteeredRun forced = run_mapped(workload, file);
    for (const auto& [key, value] : wanted.items())
      EXPECT_EQ(forced.regions()[0]["mapping"][key], value) << text;
    EXPECT_GT(forced.result.cycles, run_mapped(workload, "cut_after: relu").result.cycles) << text;
    expect_round_trip(workload, {}, file);
  }
  const SteeredRun split =
      run_mapped(workload, "regions: [{operators: [b], mapping: {split: channels, cores: 3}}]",
                 {"cores=4", "multicore.mode=split"});
  EXPECT_EQ(split.regions()[1]["partners"].size(), 2);
}

TEST(Mappings, PartitionsOfAMapLargerThanTheArrayArePacked) {
  const std::string dump =
      expect_round_trip(network("input x i8[1,64,56,56]\ny = Conv(x, i8[64,64,3,3]) pads=1"),
                        {"compiler.packing=false"},
                        "regions: [{operators: [y], mapping: {partitions: 2, passes: 1}}]");
  EXPECT_THAT(dump, AllOf(HasSubstr(R"("partitions":2,)"), Not(HasSubstr(R"("packing":"none")"))));
}

TEST(Mappings, RegionsDecideWhetherAnAttentionIsOneKernel) {
  const Workload workload = one_attention();
  EXPECT_THAT(expect_round_trip(workload, {}, "regions: [{operators: [scores, weights, y]}]"),
              HasSubstr(R"("separate": [])"));
  EXPECT_THAT(expect_round_trip(workload, {}, "cut_after: scores"),
              AllOf(HasSubstr(R"("scores","weights","y"])"), Not(HasSubstr(R"("separate": [])"))));
  EXPECT_THAT(refusal<CannotRun>(
                  [&] { run_mapped(workload, "{cut_after: scores, plans: {separate: []}}"); }),
              HasSubstr("inside an attention that runs as one kernel"));
}

TEST(Mappings, EachRegionOfADumpCanBeForcedAlone) {
  const Workload workload = load_workload("minilm_l6", batch_of(2));
  const nlohmann::json regions = run_mapped(workload, "version: 1").regions();
  for (size_t i = 0; i < 8; ++i) {
    const nlohmann::json file{{"regions", nlohmann::json::array({regions.at(i)})}};
    EXPECT_TRUE(any_of(run_mapped(workload, file.dump()).regions(), [&](const auto& region) {
      return region["operators"] == regions[i]["operators"] &&
             region["mapping"] == regions[i]["mapping"];
    })) << i;
  }
}

TEST(Mappings, EqualIndependentKernelsKeepTheirOwnMappings) {
  Workload workload = traced(R"(input p i8[1,32,16,16]
    input q i8[1,32,16,16]
    a = Conv(p, i8[32,32,1,1])
    b = Conv(q, i8[32,32,1,1])
    output a
    output b)");
  workload.independent = true;
  const Table layers =
      run_mapped(workload, "regions: [{operators: [b], mapping: {passes: 8}}]").result.layers;
  EXPECT_GT(layers.number(1, "cycles"), layers.number(0, "cycles"));
  EXPECT_THAT(refusal([&] { run_mapped(workload, "regions: [{operators: [a, b]}]"); }),
              HasSubstr("map:1: 'b' belongs to another block or independent kernel"));
}

TEST(Mappings, WhatTheChipCannotDoIsRefusedWithItsPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {"regions: {operators: [a], mapping: {partitions: 61}}", "'partitions: 61' does not fit"},
      {"regions: {operators: [a], mapping: {partitions: 4, passes: 16}}",
       "'passes: 16' does not fit"},
      {"regions: {operators: [a], mapping: {partitions: 1, passes: 1, chunks: 1}}",
       "this region does not fit: it needs"},
      {"regions: {operators: [b], mapping: {packing: patches}}", "'packing: patches' does not fit"},
      {"regions: {operators: [a], mapping: {cores: 2}}", "a split over 2 cores does not fit"},
      {"regions: {operators: [c, y]}", "'y' cannot be fused"},
      {"regions: {operators: [a, c]}", "these operators cannot be fused, as 'b' runs among them"},
      {"regions: [{operators: [a]}, {operators: [relu]}]", "the kernel of 'a' is already in"},
      {"{cut_after: b, regions: {operators: [b, c]}}", "the cut after 'b' lies inside"},
      {"regions: {kernels: {from: y, skip: 1}}", "'kernels' reaches past the last"},
      {"regions: {operators: [b], kernels: {from: a}}", "'b' is not among"},
      {"plans: {frames: 2}", "'frames: 2' does not divide"},
      {"plans: {weight_room: 1e9}", "a 'weight_room' of"},
      {"plans: {sliced: true}", "this plan does not fit"},
      {"plans: {separate: [a]}", "'a' is in no attention"}};
  for (const auto& one : cases)
    EXPECT_THAT(refusal<CannotRun>([&] {
                  run_mapped(three_convolutions(), "\n" + one.first,
                             {"array.lrm=256", "compiler.packing=false"});
                }),
                HasSubstr("map:2: " + one.second));
}

}  // namespace
}  // namespace npusim
