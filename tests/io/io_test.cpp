#include <filesystem>

#include "io/csv.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/text.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

using namespace std::string_literals;

TEST(Text, NumbersGlobsAndSuggestions) {
  EXPECT_EQ(parse_grouped_real("2,064,775"), 2064775);
  EXPECT_EQ(parse_grouped_real("1,7"), std::nullopt);
  EXPECT_EQ(with_commas(-1234567), "-1,234,567");
  EXPECT_TRUE(matches_glob("/model.2?/*Conv", "/model.23/cv2/Conv"));
  EXPECT_FALSE(matches_glob("*attn", "attn/qkv"));
  EXPECT_EQ(did_you_mean("array.row", {"array.cols", "array.rows"}),
            "; did you mean 'array.rows'?");
  EXPECT_EQ(did_you_mean("zebra", {"array.cols"}), "");
  EXPECT_EQ(shell_word("a b'$(c)"), "'a b'\\''$(c)'");
}

TEST(Encoding, TextReadsTheSameHoweverItWasSaved) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBF"
                        "a\r\nb\rc\xC2\xA0"),
            "a\nb\nc ");
  EXPECT_EQ(decode_text("\xFF\xFE"
                        "a\0\xE9\0"s),
            "a\u00e9");
  EXPECT_EQ(decode_text("\xFE\xFF\xD8\x3D\xDE\x00"s), "\U0001F600");
  EXPECT_EQ(decode_text("\xFF\xFE\0\0\xE9\0\0\0"s), "\u00e9");
  EXPECT_EQ(printable(decode_text("a\xE9")), "a\ufffd");
  EXPECT_THAT(refusal([] { decode_text("a\0b"s); }), HasSubstr("binary"));
}

TEST(Csv, ReadsQuotesAndWritesNoFormulas) {
  const auto rows = parse_csv("# note\n\"a;\"\"b\"\"\"; 2 ;;\n\nc;3\n", "f");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_THAT(rows[0].cells, ElementsAre("a;\"b\"", "2"));
  EXPECT_EQ(rows[1].line, 4);
  EXPECT_EQ(csv_text("=SUM(A1,B1)"), "\"'=SUM(A1,B1)\"");
}

TEST(Files, UnreadableOnesEachGetTheirOwnMessage) {
  const ScratchFolder folder;
  const auto read = [](const std::string& path) {
    return refusal([&] { read_text_file(path, 64); });
  };
  EXPECT_THAT(read(folder.path("none")), HasSubstr("none: cannot open"));
  EXPECT_THAT(read(folder.path("")), HasSubstr("folder"));
  EXPECT_THAT(read(folder.write("a", "")), HasSubstr("empty"));
  EXPECT_THAT(read(folder.write("b", "version https://git-lfs.github.com/spec/v1\n")),
              HasSubstr("git lfs pull"));
  EXPECT_THAT(read(folder.write("c", std::string(65, 'x'))), HasSubstr("limit of 64 B"));
  EXPECT_THAT(read("/dev/zero"), HasSubstr("limit"));
}

TEST(Files, AFailedWriteLeavesEveryOutputAsItWas) {
  const ScratchFolder folder;
  const std::string kept = folder.write("kept", "old");
  EXPECT_THAT(refusal([&] {
                write_files({{kept, "new"}, {folder.path("no/file"), "x"}});
              }),
              HasSubstr("cannot write"));
  EXPECT_EQ(folder.read("kept"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path("")), {}), 1);
  EXPECT_THAT(refusal([&] { check_outputs({folder.path("./kept")}, {kept}); }),
              HasSubstr("overwrite an input"));
  EXPECT_THAT(refusal([&] { check_outputs({"-", "-"}, {}); }), HasSubstr("one place"));
}

}  // namespace
}  // namespace npusim
