#include "support/helpers.hpp"

namespace npusim {
namespace {

constexpr const char* kHeader =
    "Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, "
    "Strides,";

Workload topology(const std::string& text, const ReadOptions& options = {}) {
  return parse_workload(text, WorkloadFormat::scalesim, "t.csv", options);
}

Workload convolutions(const std::string& rows, const ReadOptions& options = {}) {
  return topology(kHeader + ("\n" + rows), options);
}

TEST(ScaleSim, FollowsItsConventions) {
  const Workload list =
      convolutions("c,224,224,7,7,3,64,2,\nc,8,8,3,3,4,2,1,\nDP1,8,8,3,3,4,2,1,#dw\n");
  EXPECT_TRUE(list.independent);
  EXPECT_EQ(output_shape(list, 0), (Shape{1, 64, 110, 110}));
  EXPECT_EQ(output_shape(list, 2), (Shape{1, 8, 6, 6}));
  EXPECT_EQ(list.graph.node(1).name, "c_2");
  EXPECT_EQ(list.macs(), 110 * 110 * 64 * 147 + 72 * 36 + 288 * 9);
  EXPECT_EQ(topology(kHeader + std::string("Batch Size,\nc,8,8,1,1,4,2,1,3,")).macs(), 3 * 128 * 4);
}

TEST(ScaleSim, ReadsGemmsWithTheirSparsity) {
  const Workload list = topology("Layer Name, M, N, K, Sparsity,\ng, 3, 5, 16, 3:4,");
  EXPECT_EQ(list.macs(), 240);
  EXPECT_EQ(to_text(list.graph.node(0).coding.sparsity), "3:4");
  EXPECT_THAT(list.notices, testing::IsEmpty());
  EXPECT_EQ(topology("Layer Name, M, N, K,\ng, 3, 5, 16, 3:4,").hash, list.hash);
  EXPECT_EQ(topology("Layer Name, M, N, K, Sparsity,\ng, 3, 5, 16, 1:1,").hash,
            topology("Layer Name, M, N, K,\ng, 3, 5, 16,").hash);
  EXPECT_THAT(refusal([] { topology("Layer Name, M, N, K, Sparsity,\ng, 3, 5, 16, 5:4,"); }),
              AllOf(HasSubstr("sparsity"), HasSubstr("'5:4'")));
}

TEST(ScaleSim, ReadsTheSameAsPeopleSaveIt) {
  const std::string clean = kHeader + std::string("\nc,1024,8,3,3,4,2,1,\n");
  for (const std::string& text :
       {replaced(clean, ",", ";"), replaced(clean, ",", "\t"), replaced(clean, ",", ",\t"),
        replaced(clean, "1024", "\"1,024\""), replaced(clean, "1024", "1024.0"),
        "\xEF\xBB\xBFMy net,,\r\n" + replaced(clean, "\n", "\r\n,,,\r\nSection 1,\r\n"),
        clean + "Total,2048,16,6,6,8,4,2", replaced(clean, "IFMAP Width", "ifmap widht")}) {
    EXPECT_EQ(topology(text).hash, topology(clean).hash) << text;
  }
}

TEST(ScaleSim, FindsColumnsByTheirHeadings) {
  const std::string start = "Layer name,IFMAP Height,IFMAP Width,Filter Height,Filter Width,";
  const Workload swapped = topology(start + "Num Filter,Depth,Strides\nc,32,32,3,3,64,3,1");
  EXPECT_EQ(output_shape(swapped), (Shape{1, 64, 30, 30}));
  EXPECT_THAT(swapped.notices, ElementsAre(Says("'Depth', is read as the channels")));
  EXPECT_THAT(refusal([&] { topology(start + "Strides,Depth,Count\nc,32,32,3,3,1,3,64"); }),
              HasSubstr("no column is headed 'channels'"));
  EXPECT_EQ(output_shape(topology(
                start + "Channels,Filters,Stride height,Stride width\nc,16,16,3,3,4,8,1,2")),
            (Shape{1, 8, 14, 8}));
  const Workload grouped =
      topology(kHeader + std::string("Padding,Groups,Dilation,Owner\nc,8,8,3,3,32,32,1,1,32,,me\nd,"
                                     "224,224,7,7,3,4,2,3\ne,9,9,3,3,1,1,2,same,,2"));
  EXPECT_EQ(grouped.macs(), 8 * 8 * 32 * 9 + 112 * 112 * 4 * 147 + 5 * 5 * 9);
  EXPECT_THAT(grouped.notices, ElementsAre(Says("line 1: the column 'Owner' is ignored")));
}

TEST(ScaleSim, NamesEveryRowThatItLeavesOut) {
  const Workload list = topology(
      "Layer,M,N,K\na,8,16,32\n#2 fc,8,16,32\n# a remark\nb 8x16x32\nSum,8,16,32\nGrand "
      "Total,8,16,32\nc,1,1,1,fast");
  EXPECT_EQ(list.macs(), 8 * 16 * 32 + 1);
  EXPECT_THAT(list.notices,
              ElementsAre(Says("line 3 is left out, as it is a comment"),
                          Says("line 5 is left out, as it is a title"),
                          Says("lines 6, 7 are left out"), Says("line 8 is read without a cell")));
}

TEST(ScaleSim, ReadsWhatIsOddButClear) {
  const int64_t macs = convolutions("c,16,16,3,3,8,8,1").macs();
  EXPECT_EQ(topology(kHeader + std::string("Notes\nc,016,016,3,3,008,008,1,x")).macs(), macs);
  EXPECT_EQ(topology(kHeader + std::string("Groups\nDP,16,16,3,3,8,1,1,8")).macs(), macs / 8);
  EXPECT_THAT(convolutions("c,16,16,3,3,8,8,1,112896").notices, ElementsAre(Says("line 2")));
  EXPECT_EQ(topology(",Layer,M,N,K\n0,a#1,2,2,2\nTotal,a#1,2,2,2").macs(), 8);
}

TEST(ScaleSim, RefusesWithTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\nc,8,8,3,3,4.1.,2,1", "t.csv:3: channels is '4.1.', a malformed number"},
      {"c,8,B,1,1,4,2,1", "t.csv:2: input width is the symbolic size 'B'"},
      {"c,1,1,1, ,1 2,2,1", "channels is '1 2', a malformed number"},
      {"c,8,8,3,3,4,2", "t.csv:2: stride is missing"},
      {"c,8,8,3,3,0,2,1", "must be positive"},
      {"c,2,8,3,3,4,2,1", "larger than the input"},
      {"c,1.024,8,3,3,4,2,1", "malformed"},
      {"c;8;8;3;3;4;2;1", "another separator"},
      {"c,8,8,3,3,1,280,2,1", "t.csv:2: '1' stands in column 9, which has no heading"},
      {"c,8,8,3,3,1,024,2,1", "as in 1,024"},
      {"\"Encoder\nc,8,8,3,3,4,2,1\n\"d\",8,8,3,3,4,2,1", "t.csv:2: a quote opens here"},
      {"\"c,8,8,3,3,4,2,1\nd\",8,8,3,3,4,2,1", "t.csv:2: a quote opens here"},
      {std::string(5000, ','), "t.csv:2: more cells than the limit"},
      {"", "no layers"}};
  for (const auto& test : cases)
    EXPECT_THAT(refusal([&] { convolutions(test.first); }), HasSubstr(test.second));
  EXPECT_THAT(refusal([] { topology("c,8,8,3,3,4,2,1\n"); }),
              HasSubstr("t.csv:1: expected a SCALE-Sim header"));

  ReadOptions options;
  options.dimensions["B"] = 5;
  EXPECT_EQ(convolutions("c,8,B,1,1,4,2,1", options).macs(), 8 * 5 * 4 * 2);
}

}  // namespace
}  // namespace npusim
