#include "machines/dataflow/compiler/faults.hpp"

#include <map>

#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "io/text.hpp"
#include "machines/dataflow/compiler/gate.hpp"
#include "machines/dataflow/compiler/layers.hpp"
#include "machines/dataflow/compiler/origins.hpp"
#include "machines/dataflow/compiler/rewrites.hpp"
#include "patterns/detector_heads.hpp"

namespace npusim::dataflow {
namespace {

constexpr std::string_view kReportedFor = "Reported for Hailo-8 with Dataflow Compiler 3.33.1.";
constexpr std::string_view kEndBeforeIt =
    "End the exported model before it (end_node_names; here --end-nodes), and run the rest on the "
    "host.";
constexpr std::string_view kMaySplitOtherwise =
    "The vendor's compiler may split this layer otherwise.";

/// Pairs of output width and dilation at which 3x3 convolutions were measured on the chip to be
/// wrong, or exact. No known rule predicts them, so they are listed and not derived from our
/// allocator.
constexpr std::pair<int64_t, int64_t> kFaultyDilations[] = {
    {9, 2}, {9, 3}, {9, 4}, {10, 3}, {10, 4}, {11, 4}, {17, 2}, {18, 3}, {18, 4}, {50, 3}, {50, 4}};
constexpr std::pair<int64_t, int64_t> kExactDilations[] = {{10, 2}, {11, 3}, {12, 3}, {12, 4},
                                                           {13, 3}, {13, 6}, {18, 2}, {50, 2}};

class Inspector {
 public:
  Inspector(const Graph& graph, const Parameters& chip)
      : graph_(graph),
        chip_(chip),
        gate_(graph, Patterns(graph)),
        is_detector_(looks_like_a_detector(graph)) {}

  std::vector<Fault> run() && {
    for (const TensorId input : graph_.inputs()) check_input(input);
    for (const Node& node : graph_.nodes()) {
      if (!gate_.refusal(graph_.id_of(node)).empty()) add_refusal(node);
      if (!gate_.doubt(graph_.id_of(node)).empty()) add_doubt(node);
      if (node.is("ConvTranspose")) check_transposed_convolution(node);
      if (node.is("Conv")) check_dilation(node);
      if (node.is(Family::normalization)) check_group_norm(node);
      if (node.is(Family::matrix_product)) check_product(node);
    }
    return std::move(faults_);
  }

 private:
  void add(const Node& node, std::string rule, Severity severity, const std::string& cause,
           std::string workaround, const Rewrite& rewrite = nullptr) {
    const NodeId id = graph_.id_of(node);
    faults_.push_back(
        {id,
         {std::move(rule), severity, node.name, fmt::format("{} {}", cause, kReportedFor),
          std::move(workaround), rewrite != nullptr},
         rewrite,
         id});
  }

  std::string way_to_the_host() const {
    return is_detector_ ? "Cut the detector at its head convolutions (end_node_names; here "
                          "--end-nodes auto), and decode on the host."
                        : std::string(kEndBeforeIt);
  }

  void add_doubt(const Node& node) {
    const NodeId id = graph_.id_of(node);
    faults_.push_back(
        {id,
         {"operator-untested", Severity::warning, node.name,
          fmt::format("{} may not compile: {}. It is timed as if it did.", node.op->name,
                      gate_.doubt(id)),
          node.is("Abs") ? "If the vendor's parser refuses it, write sqrt(x * x)."
                         : "Try the vendor's parser. If it refuses: " + way_to_the_host()}});
  }

  void add_refusal(const Node& node) {
    const std::map<std::string_view, Rewrite> expansions{
        {"GridSample", rewrites::expand_grid_sample},
        {"GatherElements", rewrites::expand_gather_elements},
        {"ScatterND", rewrites::expand_scatter_nd},
        {"TopK", rewrites::expand_top_k}};
    const Rewrite expansion = expansions.count(node.op->name) > 0 && !node.kernel
                                  ? expansions.at(node.op->name)
                                  : nullptr;
    std::string workaround = way_to_the_host();
    if (expansion)
      workaround +=
          " Or write it as a sum weighted by relu(1 - sqrt((index - k)**2)) over the slots k.";
    add(node, "operator-refused", Severity::error,
        fmt::format("{} does not compile: {}.", node.op->name, gate_.refusal(graph_.id_of(node))),
        workaround, expansion);
  }

  void check_transposed_convolution(const Node& node) {
    const Window window = window_of(graph_.signature(node));
    const WindowAxis width = window.from_last(0);
    if (takes_deconv_route(graph_, node) && width.kernel == width.stride) {
      add(node, "deconv-kernel-equals-stride", Severity::error,
          fmt::format("A transposed convolution with kernel and stride {} takes the DECONV route, "
                      "where the chip gets nearly every output "
                      "wrong and the emulator does not.",
                      width.stride),
          fmt::format("Use nn.Conv2d(C, {} * F, 1) and nn.PixelShuffle({}), or put defuse(LAYER, "
                      "1, defuse_type=SUPER_DECONV) in the model script.",
                      width.stride * width.stride, width.stride),
          rewrites::convolution_and_depth_to_space);
    }
    const auto is_uneven = [](const WindowAxis& axis) {
      return axis.pad_before > 0 && axis.stride > 1 && axis.output != axis.input * axis.stride;
    };
    if (!any_of(window.axes, is_uneven)) return;
    const bool measured =
        window.axes.size() == 2 && all_of(window.axes, [](const WindowAxis& axis) {
          return axis.kernel == 3 && axis.stride == 2 && axis.pad_before == 1 &&
                 axis.dilation == 1 && axis.output <= 2 * axis.input;
        });
    const std::string sizes = fmt::format(
        "{}x{} where ONNX gives {}x{}", window.from_last(1).input * window.from_last(1).stride,
        width.input * width.stride, window.from_last(1).output, width.output);
    add(node, "deconv-output-shape", measured ? Severity::error : Severity::warning,
        measured
            ? fmt::format(
                  "With kernel 3, stride 2 and padding 1 the parser silently makes the output {}.",
                  sizes)
            : fmt::format("The parser may make the output {}, as it does with kernel 3, stride 2 "
                          "and padding 1. This geometry is untested.",
                          sizes),
        "Use a kernel and a padding that give input x stride, such as nn.ConvTranspose2d(C, F, 4, "
        "2, 1) with the kernel extended by zeros, and crop.",
        measured ? Rewrite(rewrites::extended_kernel_and_crop) : nullptr);
  }

  void check_dilation(const Node& node) {
    const Window window = window_of(graph_.signature(node));
    const WindowAxis width = window.from_last(0);
    if (width.dilation == 1 || width.kernel == 1 || width.output % kTile == 0) return;
    const bool as_measured =
        window.axes.size() == 2 && all_of(window.axes, [](const WindowAxis& axis) {
          return axis.kernel == 3 && axis.stride == 1;
        });
    const std::pair<int64_t, int64_t> form{width.output, width.dilation};
    if (as_measured && contains(kExactDilations, form)) return;
    const bool faulty = as_measured && contains(kFaultyDilations, form);
    add(node, "dilated-narrow-piece", faulty ? Severity::error : Severity::warning,
        fmt::format("A dilated convolution is wrong on a piece of a row that passes 8 columns by "
                    "less than the dilation. At width {} and dilation {} {} {}",
                    width.output, width.dilation,
                    faulty ? "such a piece was measured." : "this is untested.",
                    kMaySplitOtherwise),
        fmt::format("Pad the width to a multiple of 8 and crop: conv(F.pad(x, (0, {})))[..., :{}].",
                    (round_up(width.output, kTile) - width.output) * width.stride, width.output),
        rewrites::pad_and_crop);
  }

  void check_group_norm(const Node& node) {
    const Node* before = graph_.producer(node.inputs[0]);
    const Node* after = graph_.sole_consumer(node.outputs[0]);
    const Shape& grouped = graph_.shape(node.inputs[0]);
    const bool exported = node.is("InstanceNormalization") && grouped[1] == 1 &&
                          before != nullptr && after != nullptr && before->is("Reshape") &&
                          after->is("Reshape") &&
                          graph_.shape(before->inputs[0]) == graph_.shape(after->outputs[0]) &&
                          graph_.shape(after->outputs[0]).size() > 1 &&
                          graph_.shape(after->outputs[0])[0] == grouped[0];
    if (!exported &&
        !(node.is("GroupNormalization") && node.attributes.integer("num_groups", 0) == 1))
      return;
    add(node, "groupnorm-one-group", Severity::error,
        "With one group the statistics are a 16-bit map of one channel, and the chip gets about "
        "half of the outputs wrong while the emulator does not.",
        "Replace nn.GroupNorm(1, C) with plain operators: take x.mean((2, 3), "
        "keepdim=True).mean(1, keepdim=True), subtract it, do the same for the "
        "squares, and multiply by the reciprocal root. Two, four and eight groups were exact.",
        rewrites::group_norm_from_plain_operators);
    if (exported) faults_.back().rewrite_at = graph_.id_of(*after);
  }

  void check_product(const Node& node) {
    if (graph_.tensor(node.inputs[0]).is_constant() || graph_.tensor(node.inputs[1]).is_constant())
      return;
    if (const Node* softmax = softmax_before(graph_, node))
      check_attention(node, *softmax, softmax == origin_of(graph_, node.inputs[0]));
    const Node* right = origin_of(graph_, node.inputs[1]);
    if (!is_never_negative(graph_, right)) return;
    const bool rectified = right->is_any({"Relu", "Clip"});
    add(node, "matmul-unsigned-operand", rectified ? Severity::error : Severity::warning,
        fmt::format("The second operand comes from {} ({}), which is never negative. The chip "
                    "writes it unsigned and reads it signed, so values "
                    "above 127 turn negative.{}",
                    quote(right->name), right->op->name,
                    rectified ? "" : " That was measured after a ReLU, and is untested here."),
        "Drop that activation, or double its range in the model script: "
        "quantization_param(PRODUCER, force_range_out=[0, 2 * max]).");
  }

  void check_attention(const Node& product, const Node& softmax, bool scores_first) {
    constexpr int64_t measured_channels = 32;
    const Contraction sizes = contraction_of(graph_.signature(product));
    const bool measured =
        sizes.batch <= frames_of(graph_) && (scores_first ? sizes.n : sizes.m) == measured_channels;
    if (!chip_.pin_matmul) {
      add(product, "matmul-input-split", measured ? Severity::error : Severity::warning,
          fmt::format(
              "The compiler splits attention's product of scores and values by INPUT_FEATURES, and "
              "the chip then gets nearly every output wrong. {} {}",
              measured ? "This is the measured form: one head of 32 channels."
                       : "That was measured on one head of 32 channels, and this form is untested.",
              kMaySplitOtherwise),
          "Pin it in the model script: compilation_param(MATMUL, "
          "resources_allocation_strategy=manual_scs_selection, number_of_subclusters=8). "
          "Here that is compiler.pin_matmul.");
      faults_.back().finding.rewritable = true;
    }
    add(softmax, "softmax-denominator-wrap", Severity::warning,
        "The sum of a softmax's exponentials has a 16-bit accumulator that is sized from "
        "calibration and wraps beyond it. Chip and emulator agree, so no report shows it.",
        "Calibrate with frames that flatten the attention too, or have the quantizer size that "
        "accumulator for tokens x the largest exponential.");
  }

  void check_input(TensorId id) {
    const Tensor& input = graph_.tensor(id);
    const auto is_wide = [&](NodeId reader) {
      return precision_of(graph_, graph_.node(reader), Precision::int8) == Precision::int16;
    };
    const bool sent_wide =
        is_float(input.type.data) ? chip_.io_bits == 16 : bits_of(input.type.data) == 16;
    if (input.consumers.empty() || !(sent_wide || any_of(input.consumers, is_wide))) return;
    add(graph_.node(input.consumers[0]), "uint16-input-clamp", Severity::warning,
        fmt::format("The input {} has 16 bits. The bit-exact emulator clamps such inputs at 32767, "
                    "and the chip does not.",
                    quote(input.name)),
        "Judge inputs above 32767 on a device, not in SDK_BIT_EXACT, and pass FormatType.UINT16 to "
        "HailoRT.");
  }

  const Graph& graph_;
  const Parameters& chip_;
  Gate gate_;
  bool is_detector_;
  std::vector<Fault> faults_;
};

}  // namespace

std::vector<Finding> unread_findings(const Workload& workload) {
  std::vector<Finding> findings;
  for (const UnreadOperator& op : workload.unread) {
    if (op.follows_another) continue;
    findings.push_back({"operator-refused", Severity::error, op.name,
                        fmt::format("{} does not compile: its shape or its work depends on the "
                                    "data. What follows it was not checked. {}",
                                    op.type, kReportedFor),
                        std::string(kEndBeforeIt)});
  }
  return findings;
}

std::vector<Fault> faults_in(const Graph& graph, const Parameters& chip) {
  return Inspector(graph, chip).run();
}

}  // namespace npusim::dataflow
