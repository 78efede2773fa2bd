// A convolution, an Add and/or a division, and the TransData to NCHW, under CANN's documented
// restrictions. CANN's page both lists the chain with no elementwise op and asks for one or two. We
// fuse that chain too.
#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "io/text.hpp"
#include "machines/cube/compiler/passes/listed_shapes.hpp"
#include "machines/cube/compiler/passes/pass.hpp"

namespace npusim::cube {
namespace {

using Chain = std::vector<OpId>;

bool is_documented(const OpGraph& graph, const Chain& chain) {
  const std::string types = join(mapped(Chain(chain.begin() + 1, chain.end() - 1),
                                        [&](OpId op) { return graph.ops[op].type; }),
                                 " ");
  return types.empty() || types == "Add" || types == "RealDiv" || types == "Add RealDiv";
}

/// The longest documented chain from a convolution through elementwise ops to a TransData, or else
/// the shortest chain. A TransData beyond `most_elementwise` ops is taken to belong to another
/// layer.
Chain chain_from(const Matcher& in, OpId conv) {
  constexpr size_t most_elementwise = 3;
  Chain best;
  std::vector<Chain> open{{conv}};
  for (size_t next = 0; next < open.size() && next < 256; ++next) {
    for (const OpId reader : in.graph.result(open[next].back()).readers) {
      Chain longer = open[next];
      longer.push_back(reader);
      if (in.is_free(reader, Op::Kind::transdata) &&
          (best.empty() || is_documented(in.graph, longer)))
        best = longer;
      if (in.may_follow(conv, reader) && longer.size() <= most_elementwise + 1)
        open.push_back(longer);
    }
  }
  return best;
}

bool is_listed(const Workload& workload, const Node& conv, const Window& window) {
  const Shape input = workload.batched_shape(conv.inputs[0]);
  const Shape& filter = workload.graph.shape(conv.inputs[1]);
  return any_of(kListedShapes, [&](const ListedShape& listed) {
    const int64_t pad = listed.kernel / 2;
    const auto slides_so = [&](const WindowAxis& axis) {
      return axis.stride == listed.stride && axis.pad_before == pad &&
             axis.output == (listed.size + 2 * pad - listed.kernel) / listed.stride + 1;
    };
    const auto pads = conv.attributes.integers("pads", {pad});
    return input == Shape{1, listed.channels, listed.size, listed.size} &&
           filter == Shape{listed.filters, listed.channels, listed.kernel, listed.kernel} &&
           all_of(window.axes, slides_so) &&
           all_of(pads, [&](int64_t given) { return given == pad; });
  });
}

bool was_channels_last(const Graph& graph, const Node& conv) {
  const Node* source = graph.producer(conv.inputs[0]);
  return source != nullptr && source->is("Transpose") &&
         graph.producer(source->inputs[0]) == nullptr &&
         permutation_of(graph.signature(*source)) == Axes{0, 3, 1, 2};
}

void object_to_convolution(const Matcher& in, OpId conv, std::vector<std::string>& objections) {
  const Workload& workload = *in.graph.workload;
  const Op& op = in.graph.ops[conv];
  const Node& node = in.graph.node(conv);
  const Window window = window_of(workload.graph.signature(node));
  const auto object_if = [&](bool condition, const std::string& objection) {
    if (condition) objections.push_back(objection);
  };
  object_if(!node.is("Conv") || window.axes.size() != 2, "it is not a Conv2D");
  object_if(window.groups != 1, fmt::format("its group is {}, not 1", window.groups));
  object_if(op.precision != Precision::fp16,
            fmt::format("it runs in {}, not fp16", name_of(op.precision)));
  object_if(!op.inputs.empty() && in.graph.buffers[op.inputs[0]].layout != Layout::five_hd,
            "its input layout is small-channel, not 5HD");
  object_if(was_channels_last(workload.graph, node), "its original input layout is NHWC, not NCHW");
  object_if(any_of(window.axes, [](const WindowAxis& axis) { return axis.dilation != 1; }),
            "its dilation is not 1");
  object_if(op.strided_read, "its input is a strided read");
  object_if(in.graph.sole_reader(conv) == kNoOp,
            "the convolution has a second reader, so the chain is no single-output cascade");
  // The list of shapes is named only where there is no more specific objection.
  object_if(objections.empty() && !in.chip.any_shape && !is_listed(workload, node, window),
            "its shape is not on the list of 47 (fusion.any_shape lifts that)");
}

void object_to_elementwise(const OpGraph& graph, const Chain& chain,
                           std::vector<std::string>& objections) {
  const size_t before = objections.size();
  const size_t count = chain.size() - 2;
  for (size_t i = 1; i <= count; ++i) {
    const Node& node = graph.node(chain[i]);
    const std::string& type = graph.ops[chain[i]].type;
    if (node.is("Div") && type == "Mul") {
      objections.push_back(fmt::format(
          "{} divides by a float32 constant beyond 1e-6, so it becomes a Mul", quote(node.name)));
    } else if (node.inputs.size() != 2) {
      objections.push_back(
          fmt::format("the elementwise {} has {}, and only Add, Div and RealDiv with two fuse",
                      type, counted(count_of(node.inputs), "input")));
    } else if (type != "Add" && type != "RealDiv") {
      objections.push_back(fmt::format("the elementwise {} is not Add, Div or RealDiv", type));
    }
  }
  if (count > 2)
    objections.push_back(fmt::format("it has {} elementwise operators, and at most 2 fuse", count));
  if (objections.size() == before && !is_documented(graph, chain))
    objections.emplace_back("of two elementwise operators, only an Add and then a Div fuse");
  if (count == 2 && graph.sole_reader(chain[1]) == kNoOp)
    objections.emplace_back("the first of two elementwise operators has a second reader");
}

}  // namespace

const Pass kConvAddRealDivTransdata{"TbeConv2DAddRealDivTransdataFusionPass", Op::Kind::convolution,
                                    [](const Matcher& in, OpId conv) {
                                      Match match{chain_from(in, conv)};
                                      if (match.ops.empty()) return match;
                                      object_to_convolution(in, conv, match.objections);
                                      object_to_elementwise(in.graph, match.ops, match.objections);
                                      return match;
                                    }};

}  // namespace npusim::cube
