#include "formats/onnx_model.hpp"
#include "formats/trace/trace.hpp"
#include "io/files.hpp"

namespace npusim {
namespace {

ReadOptions with_kernels(const std::string& entries) {
  ReadOptions options;
  options.kernels.add_text("version: 1\nkernels:\n  " + entries, "k.yaml");
  return options;
}

OnnxModel model_with_a_custom_operator() {
  OnnxModel model;
  model.input("x", "1,4,8,6");
  model.weights("w", {5, 3, 1, 1});
  model.node("mine", "Mine", "x", {{"step", 2}}).set_domain("com.acme");
  model.node("y", "Conv", "mine w");
  return model;
}

constexpr const char* kHalving =
    "{outputs: {shape: [in0.0, 3, in0.2 / step, 'in0[-1]']}, per_output: {macs: in0.1}}";

TEST(KernelFile, ShapesAndWorkComeFromInputsAndAttributes) {
  for (const std::string name : {"Mine", "com.acme.Mine", "com.acme::Mine"}) {
    const Workload workload =
        model_with_a_custom_operator().read(with_kernels(fmt::format("{}: {}", name, kHalving)));
    EXPECT_EQ(output_shape(workload), (Shape{1, 5, 4, 6}));
    EXPECT_EQ(workload.macs(), 3 * 4 * 6 * 4 + 5 * 4 * 6 * 3);
  }
}

TEST(KernelFile, AWindowMayBeWrittenWithAnX) {
  const auto hash_with = [](const std::string& window) {
    return model_with_a_custom_operator()
        .read(with_kernels(
            "Mine: {outputs: {shape: [1, 3, 8, 6]}, per_output: {alu: 1}, window: " + window + "}"))
        .hash;
  };
  EXPECT_EQ(hash_with("3x3"), hash_with("3"));
  EXPECT_EQ(hash_with("3 X 5"), hash_with("[3, 5]"));
  EXPECT_NE(hash_with("3x5"), hash_with("5x3"));
}

TEST(KernelFile, AKernelOfAnotherDomainDoesNotApply) {
  EXPECT_THAT(
      model_with_a_custom_operator().problem(with_kernels(fmt::format("other.Mine: {}", kHalving))),
      HasSubstr("domain 'com.acme'"));
}

TEST(KernelFile, OutputsMayBeAsTheModelRecordsThem) {
  OnnxModel model = model_with_a_custom_operator();
  const ReadOptions options = with_kernels("Mine: {per_input: {macs: 1}}");
  EXPECT_THAT(model.problem(options), HasSubstr("does not record"));
  model.input("mine", "1,3,2,2");
  auto& graph = *model.proto.mutable_graph();
  graph.mutable_value_info()->AddAllocated(graph.mutable_input()->ReleaseLast());
  const Workload workload = model.read(options);
  EXPECT_EQ(workload.macs(), 4 * 8 * 6 + 5 * 2 * 2 * 3);
  EXPECT_THAT(workload.notices, testing::IsEmpty());
  EXPECT_THAT(model.read(with_kernels(fmt::format("Mine: {}", kHalving))).notices,
              ElementsAre(Says("gives 1x3x4x6, where the file records 1x3x2x2")));
  EXPECT_EQ(parse_workload(write_trace(workload), WorkloadFormat::trace, "t").hash, workload.hash);
}

TEST(KernelFile, ATraceNeedsNoFile) {
  const Workload workload =
      model_with_a_custom_operator().read(with_kernels(fmt::format("Mine: {}", kHalving)));
  const Workload again = parse_workload(write_trace(workload), WorkloadFormat::trace, "t");
  EXPECT_EQ(again.hash, workload.hash);
  EXPECT_EQ(again.macs(), workload.macs());
}

TEST(KernelFile, MacsThatItDropsAreNoticed) {
  const auto notices = [](const std::string& kernel) {
    return network("input x f32[1,4,8,8]\ny = Conv(x, f32[2,4,3,3])",
                   with_kernels("Conv: " + kernel))
        .notices;
  };
  EXPECT_THAT(notices("{measured: {cycles: 90, array: 8x8}}"), ElementsAre(Says("states no MACs")));
  EXPECT_THAT(notices("{per_output: {macs: 16}}"), testing::IsEmpty());
}

TEST(KernelFile, ItReplacesTheCostOfAKnownOperator) {
  const Workload workload = network("input x f32[1,4,8,8]\ny = Conv(x, f32[2,4,3,3])",
                                    with_kernels("Conv: {per_output: {macs: 16}}"));
  EXPECT_EQ(output_shape(workload), (Shape{1, 2, 6, 6}));
  EXPECT_EQ(workload.macs(), 2 * 6 * 6 * 16);
}

TEST(KernelFile, TheFileInARefusalWorks) {
  OnnxModel model;
  model.input("x", "1,4");
  model.node("y", "Mine", "x").set_domain("com.acme");
  const std::string message = model.problem();
  ASSERT_THAT(message, HasSubstr("    version: 1"));
  ReadOptions options;
  options.kernels.add_text(message.substr(message.find("    version: 1")), "k.yaml");
  EXPECT_EQ(output_shape(model.read(options)), (Shape{1, 4}));
}

TEST(KernelFile, AMistakeIsNamedWithItsLine) {
  for (const auto& [entry, cause] : std::vector<std::pair<std::string, std::string>>{
           {"A: {outputs: same}", "has no cost"},
           {"A: {per_output: {allu: 1}}", "did you mean 'alu'"},
           {"A: {per_output: {alu: -1}}", "cannot be negative"},
           {"A: {per_output: {neighbours: 4}}", "needs the 'window'"},
           {"A: {outputs: {type: u7}, per_output: {}}", "unknown data type"},
           {"A: {per_output: {alu: max(1, 2)}}", "needs quotes"},
           {"A: {per_output: {alu: in0[-1]}}", "needs quotes"},
           {"A: {outputs: {shape: [max(1, 2)]}, per_output: {}}", "needs quotes"},
           {"A: {measured: {cycles: 9, array: 32}}", "rows and columns"},
           {"A: {measured: {cycles: 9, array: 8x8}, per_output: {alu: 1}}", "already hold"}}) {
    const std::string text = entry;
    EXPECT_THAT(refusal([&] { with_kernels(text); }),
                AllOf(HasSubstr("k.yaml:3"), HasSubstr(cause)));
  }
}

TEST(KernelFile, AnExpressionMustFitItsNode) {
  const auto problem = [](const std::string& size) {
    return model_with_a_custom_operator().problem(
        with_kernels(fmt::format("Mine: {{outputs: {{shape: [{}]}}, per_output: {{}}}}", size)));
  };
  EXPECT_THAT(problem("in0.2 / 3"), HasSubstr("no positive whole number"));
  EXPECT_THAT(problem("in0.4"), HasSubstr("in0 is [1,4,8,6]"));
  EXPECT_THAT(problem("in1.0"), HasSubstr("there is 1 input"));
  EXPECT_THAT(problem("stride"), HasSubstr("neither an attribute"));
}

TEST(ImageKernels, EachSaysHowItWasCountedAndTheCameraTraceHoldsTheSame) {
  ReadOptions options;
  options.kernels.add_file(shipped("configs/kernels/image.yaml"));
  for (const auto& [name, kernel] : options.kernels.by_name())
    EXPECT_NE(kernel->description().counted, "") << name;
  const std::string camera = shipped("workloads/camera_yolo26n.trace");
  EXPECT_EQ(write_trace(load_workload(camera, options)), write_trace(load_workload(camera)));
  EXPECT_EQ(output_shape(load_workload(camera)), (Shape{1, 300, 6}));
  EXPECT_EQ(output_shape(network("input x u8[1,1,1620,1920]\ny = Nv12ToRgb(x)", options)),
            (Shape{1, 3, 1080, 1920}));
}

TEST(KernelFile, TheManualsExampleReads) {
  const std::string page = read_text_file(shipped("docs/kernels.md"));
  const size_t start = page.find("    version: 1");
  ReadOptions options;
  options.kernels.add_text(page.substr(start, page.find("\n\n", start) - start), "kernels.md");
  EXPECT_EQ(network("input x u8[1,1,8,8]\ny = acme.Blur(x) step=2", options).macs(), 4 * 4 * 25);
}

}  // namespace
}  // namespace npusim
