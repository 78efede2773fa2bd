#include "technology/process_node.hpp"

#include "support/helpers.hpp"

namespace npusim {
namespace {

std::string refusal_of(const std::string& lines) {
  return refusal([&] { parse_process_node(lines, "node.yaml"); });
}

TEST(ProcessNode, InheritsWhatItLeavesOut) {
  const ProcessNode node = parse_process_node("version: 1\nbase: 7NM\nspeed: 1.1\n", "fast7.yaml");
  EXPECT_EQ(node.name, "fast7");
  EXPECT_EQ(node.speed, 1.1);
  EXPECT_EQ(node.nominal, 0.75);
}

TEST(ProcessNode, ABadFileNamesThePlaceAndTheCause) {
  EXPECT_THAT(refusal_of("version: 1\nspeed: 1\n"),
              AllOf(HasSubstr("node.yaml"), HasSubstr("logic_area")));
  EXPECT_THAT(refusal_of("base: 7nm\nsped: 1\n"),
              AllOf(HasSubstr("node.yaml:2"), HasSubstr("speed")));
  EXPECT_THAT(refusal_of("base: 7nm\nspeed: 0\n"),
              HasSubstr("node.yaml:2: speed must be from 0.01 to 10"));
  EXPECT_THAT(refusal_of("base: 7nm\nspeed: fast\n"), HasSubstr("node.yaml:2: speed"));
  EXPECT_THAT(refusal_of("base: 7nm\nfloor_v: 0.8\n"), HasSubstr("the voltages must rise"));
  EXPECT_THAT(refusal_of("base: 9nm\n"), HasSubstr("node.yaml:1: base: expected one of"));
  EXPECT_THAT(refusal_of("version: 2\nbase: 7nm\n"), HasSubstr("version"));
  EXPECT_THAT(refusal_of("machine: gpnpu\n"), HasSubstr("this is a config"));
}

}  // namespace
}  // namespace npusim
