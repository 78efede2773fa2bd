// What must never happen to a user's terminal, files or memory.
#include <filesystem>

#include "cli/program.hpp"
#include "formats/onnx_model.hpp"

namespace npusim {
namespace {

std::string repeated(const std::string& text, int64_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// The start of a protobuf field that holds `size` bytes.
std::string field_of(int number, uint64_t size) {
  std::string bytes(1, static_cast<char>(number * 8 + 2));
  for (; size >= 0x80; size >>= 7U) bytes += static_cast<char>(size | 0x80U);
  return bytes + static_cast<char>(size);
}

constexpr const char* kSmallMemory = "ulimit -v 2000000;";

TEST_F(Program, NoOutputHoldsAControlCharacter) {
  const std::string name = R"("a\x1b[31m\xc2\x9b\xff\x0d")";
  const std::string trace = shell_word(folder.write(
      "n.trace",
      fmt::format("gpnpu-trace 1\nname {0}\ninput x i8[1,8]\n{0} = Relu(x)\noutput {0}\n", name)));
  const std::vector<std::string> lines{"qc_u {} --layers --operators -vv",
                                       "qc_u {} --csv -",
                                       "qc_u {} --json -",
                                       "qc_u {} --html -",
                                       "qc_u {} --timeline -",
                                       "check hailo8 {} --layers",
                                       "info {} --layers",
                                       "import {} -o -",
                                       "sweep qc_u {} --vary cores=1,2 --csv -",
                                       "sweep qc_u {} --vary cores=1,2 --html -",
                                       "qc_u {}$(printf '\\033\\302\\233\\377')"};
  for (const std::string& line : lines) {
    const Outcome outcome = call(replaced(line, "{}", trace));
    EXPECT_EQ(outcome.status, &line == &lines.back() ? 2 : 0) << line << outcome.err;
    for (const char* raw : {"\x1b", "\xc2\x9b", "\xff", "\r"})
      EXPECT_FALSE(has_part(outcome.out + outcome.err, raw)) << line;
  }
}

TEST_F(Program, AnOutputThatIsAnOpenDescriptorIsAppendedTo) {
  const std::string log = folder.path("log");
  std::filesystem::create_symlink("/proc/self/fd/1", folder.path("link"));
  for (const std::string& output :
       {std::string("/proc/self/fd/1 >>"), std::string("/proc/self/fd/3 3>>"),
        folder.path("link") + " >>", log + " >>"}) {
    folder.write("log", "earlier\n");
    EXPECT_EQ(call(fmt::format("qc_u jet_mlp --json {}{}", output, log)).status, 0);
    EXPECT_THAT(folder.read("log"),
                AllOf(testing::StartsWith("earlier\n{"), testing::EndsWith("}\n")))
        << output;
  }
}

TEST_F(Program, AFileSizeLimitLeavesTheOldOutputAndNothingElse) {
  std::filesystem::create_directory(folder.path("results"));
  const Outcome outcome =
      call("qc_u yolo26n --json " + folder.write("results/r.json", "old"), "ulimit -f 8;");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("r.json: cannot write"));
  EXPECT_EQ(folder.read("results/r.json"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path("results")), {}), 1);
}

TEST_F(Program, RunningOutOfMemoryIsAMessage) {
  std::string lines = "gpnpu-trace 1\ninput s0 f32[1,8,8,8]\n";
  constexpr int layers = 50'000;
  for (int i = 0; i < layers; ++i)
    lines += fmt::format("s{} = Conv(s{}, f32[8,8,1,1])\n", i + 1, i);
  const std::string trace = folder.write("long.trace", lines + fmt::format("output s{}\n", layers));
  const Outcome outcome = call("qc_u " + trace, "ulimit -v 120000;");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("not enough memory"));
}

TEST_F(Program, ValidateReplacesNoFileThatItReads) {
  const std::string table = folder.write("d.csv", "workload,fps\njet_mlp,100\n");
  const std::string suites = folder.write(
      "v.yaml", "version: 1\nsuites:\n  - {title: T, use: tested, config: qc_u, table: d.csv}\n");
  expect_refusal(fmt::format("validate {} -o {}", suites, table), 2, "would overwrite an input");
}

TEST_F(Program, HugeInputsAreCountedAsTheyAreRead) {
  const std::string nodes = repeated(field_of(1, 0), 20'000'000);
  for (const std::string& line :
       {"info " + folder.write("commas.csv", std::string(34 * kMiB, ',')),
        "info " + folder.write("rows.csv", "Layer,M,N,K\n" + repeated("a\n", 8'000'000)),
        "compare qc_u jet_mlp " + folder.write("report.txt", repeated("a\n", 8'000'000)),
        "info " +
            folder.write("wide.trace", "gpnpu-trace 1\ny = Sum(" + repeated("x,", 20'000'000)),
        "info " + folder.write("nodes.onnx", field_of(7, nodes.size()) + nodes)})
    EXPECT_THAT(call(line, kSmallMemory).err, HasSubstr("than the limit of")) << line;
}

TEST_F(Program, WeightsLargerThanTheMemoryAreSkipped) {
  OnnxModel model;
  model.input("x", "1,8");
  model.node("y", "Relu", "x");
  // A second graph field is merged into the first. The weights are a hole in the file.
  constexpr uint64_t weights = 3 * kGiB;
  const std::string tensor = "\x10\x01" + field_of(8, 1) + "w" + field_of(9, weights);
  const std::string graph = field_of(5, tensor.size() + weights) + tensor;
  const std::string start = model.bytes() + field_of(7, graph.size() + weights) + graph;
  std::filesystem::resize_file(folder.write("large.onnx", start), start.size() + weights);
  const Outcome outcome = call("qc_u " + folder.path("large.onnx"), kSmallMemory);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Program, ARunOfMinutesIsRefusedAtOnce) {
  expect_refusal(
      "qc_u " +
          folder.write("huge.trace",
                       "gpnpu-trace 1\ninput x f32[1,1024,32768,32768]\ny = Relu(x)\noutput y\n"),
      2, "events or more");
}

TEST_F(Program, ALinkThatCannotExistGetsAWarning) {
  EXPECT_THAT(call("hailo8 resnet18 --set link.lanes=3").err,
              HasSubstr("link.lanes is 3, but a PCIe link has"));
  EXPECT_THAT(call("hailo8 resnet18 --set link.payload=300B").err, HasSubstr("link.payload"));
  EXPECT_EQ(call("hailo8 resnet18 --set link.lanes=2 --set context.switch_time=100us").err, "");
}

}  // namespace
}  // namespace npusim
