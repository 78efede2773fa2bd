#include "formats/mapping/mapping_file.hpp"

#include "support/helpers.hpp"

namespace npusim {
namespace {

ForcedMapping mapping_of(const std::string& text) {
  return parse_mapping_file(text, "map",
                            network("input x f32[1,8]\nfirst = Relu(x)\ny = Sigmoid(first)").graph);
}

TEST(MappingFile, YamlAndJsonReadAlike) {
  for (const char* text :
       {"cut_after: first\nregions:\n  - {operators: [y], Mapping: {passes: 3, window: Mesh}}",
        "{\"cut_after\": [\"first\"],\n\"regions\": [\n{\"tiles\": {\"a\": [[1], {}]}, "
        "\"operators\": [\"y\"], \"mapping\": {\"passes\": 3, \"window\": \"mesh\"}}]}"}) {
    const ForcedMapping forced = mapping_of(text);
    EXPECT_EQ(forced.cut_after.at(0).node, 0);
    const ForcedRegion& region = forced.regions.at(0);
    EXPECT_EQ(region.place, "map:3");
    EXPECT_EQ(region.operators.at(0).node, 1);
    EXPECT_EQ(region.mapping[MappingKey::passes], 3);
    EXPECT_EQ(region.mapping[MappingKey::window], 0);
    EXPECT_FALSE(region.mapping[MappingKey::tiles]);
  }
}

TEST(MappingFile, ADumpMayBePastTheLimitsOfYaml) {
  std::string text = R"({"regions": [{"operators": ["y"], "buffers": [)";
  for (int i = 0; i < 200'000; ++i) text += "{\"bytes\": 1},\n";
  EXPECT_EQ(mapping_of(text + "{}]},\n{\"operators\": \"first\"}]}").regions.at(1).place,
            "map:200002");
}

TEST(MappingFile, MistakesAreRefusedWithTheirPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {"version: 2", "this is mapping file version '2'"},
      {"cut_after: [frist]", "no operator is named 'frist'; did you mean 'first'?"},
      {"region: []", "unknown key 'region'; did you mean 'regions'?"},
      {"regions: [{mapping: {passes: 1}}]", "a region needs 'operators'"},
      {"regions: [y]", "'regions' takes 'key: value' lines"},
      {"regions: [{operators: y, tiles: 4}]", "a region's 'tiles' only shows a result"},
      {"regions: [{operators: y, mapping: {pases: 1}}]", "unknown key 'pases'"},
      {"regions: [{operators: y, mapping: {passes: 0}}]", "passes is a whole number from 1"},
      {"regions: [{operators: y, mapping: {passes: 1.5}}]", "passes is a whole number from 1"},
      {"regions: [{operators: y, mapping: {load_buffers: 3}}]", "load_buffers is a whole number"},
      {"regions: [{operators: y, mapping: {window: dma}}]", "window is one of mesh,"},
      {R"({"version": 1, "version": 1})", "'version' is already set"},
      {R"({"regions": [{"operators")", "not valid JSON"},
      {R"({"regions": )" + std::string(100, '['), "values are nested past"}};
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { mapping_of("\n" + one.first); }), HasSubstr("map:2: " + one.second));
}

}  // namespace
}  // namespace npusim
