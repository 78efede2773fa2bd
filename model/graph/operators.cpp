#include "graph/operators.hpp"

#include <unordered_map>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/shapes/shape_rules.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr int64_t kMany = limits::kOperands;
constexpr Arithmetic kNone{};
constexpr Arithmetic kSimple{1, 0, 0};
constexpr Arithmetic kNonlinear{0, 1, 0};
constexpr Arithmetic kDivision{0, 0, 1};

/// Builds the table one family at a time.
class Table {
 public:
  void family(Family family) { family_ = family; }

  /// `names` are separated by spaces.
  void add(std::string_view names, std::pair<int64_t, int64_t> inputs, ShapeRule rule,
           std::string_view attributes = "", Arithmetic arithmetic = kNone) {
    for (const std::string_view name : split(names, ' ')) {
      rows.push_back({name, family_, inputs.first, inputs.second, rule, attributes, arithmetic});
    }
  }

  void unary(std::string_view names, Arithmetic arithmetic, std::string_view attributes = "") {
    add(names, {1, 1}, rules::same, attributes, arithmetic);
  }

  std::vector<Operator> rows;

 private:
  Family family_ = Family::elementwise;
};

/// Also checks the attributes that say what an attention's mask hides.
template <ShapeRule rule>
std::vector<TensorType> with_mask_note(const Signature& node) {
  for (const std::string_view name : {"columns", "diagonals"}) {
    if (!node.attributes.has(name)) continue;
    const Shape range = node.attributes.integers(name);
    if (range.size() != 2 || range[0] > range[1])
      fail("'{}' must be the first and the last that are seen, as in [0,127]", name);
  }
  node.attributes.flag("exact");
  return rule(node);
}

void add_layers(Table& table) {
  table.family(Family::convolution);
  table.add("Conv", {2, 3}, rules::conv, "auto_pad dilations group kernel_shape pads strides");
  table.add("ConvTranspose", {2, 3}, rules::conv,
            "auto_pad dilations group kernel_shape output_padding output_shape pads strides");

  table.family(Family::matrix_product);
  table.add("MatMul", {2, 2}, rules::matrix_product);
  table.add("Gemm", {2, 3}, rules::matrix_product, "alpha beta transA transB");
  table.add("Einsum", {2, 2}, rules::matrix_product, "equation");

  table.family(Family::experts);
  table.add("ExpertMatMul", {3, 3}, rules::expert_product);

  table.family(Family::pooling);
  table.add("MaxPool", {1, 1}, rules::pool,
            "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", kSimple);
  table.add("AveragePool", {1, 1}, rules::pool,
            "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", kSimple);
  table.add("LpPool", {1, 1}, rules::pool,
            "auto_pad ceil_mode dilations kernel_shape p pads strides", {2, 0, 0});

  table.family(Family::resize);
  table.add("Resize", {1, 1}, rules::resize,
            "antialias axes coordinate_transformation_mode keep_aspect_ratio_policy mode "
            "nearest_mode roi scales sizes");
}

void add_elementwise(Table& table) {
  table.family(Family::elementwise);
  table.unary("Relu Abs Neg Sign Floor Ceil Round Not BitwiseNot", kSimple);
  table.unary("Clip", {2, 0, 0}, "max min");
  table.unary("LeakyRelu ThresholdedRelu", {2, 0, 0}, "alpha");
  table.unary("HardSigmoid", {4, 0, 0}, "alpha beta");
  table.unary("HardSwish", {5, 0, 0});
  table.unary("Shrink", {4, 0, 0}, "bias lambd");
  table.unary("Trilu", {2, 0, 0}, "k upper");
  table.unary("Sigmoid Tanh Exp Log Sqrt Erf Sin Cos Tan Asin Acos Atan", kNonlinear);
  table.unary("Sinh Cosh Asinh Acosh Atanh", kNonlinear);
  table.unary("Swish", {1, 1, 0}, "alpha");
  table.unary("Gelu", {3, 1, 0}, "approximate");
  table.unary("Elu Celu", {3, 1, 0}, "alpha");
  table.unary("Selu", {4, 1, 0}, "alpha gamma");
  table.unary("Softplus", {1, 2, 0});
  table.unary("Mish", {2, 3, 0});
  table.unary("Softsign", {2, 0, 1});
  table.unary("Reciprocal", kDivision);
  table.add("Cast", {1, 1}, rules::cast, "to", kSimple);
  table.add("IsNaN IsInf", {1, 1}, rules::comparison, "detect_negative detect_positive", kSimple);
  constexpr std::string_view mask = "columns diagonals exact";
  table.add("Add Sub", {2, 2}, with_mask_note<rules::broadcasting>, mask, kSimple);
  table.add("Mul And Or Xor BitwiseAnd BitwiseOr BitwiseXor", {2, 2}, rules::broadcasting, "",
            kSimple);
  table.add("BitShift", {2, 2}, rules::broadcasting, "direction", kSimple);
  table.add("PRelu", {2, 2}, rules::broadcasting, "", {2, 0, 0});
  table.add("Div", {2, 2}, rules::broadcasting, "", kDivision);
  table.add("Mod", {2, 2}, rules::broadcasting, "fmod", kDivision);
  table.add("Pow", {2, 2}, rules::broadcasting, "", {1, 2, 0});
  table.add("Min Max Sum Mean", {1, kMany}, rules::broadcasting, "", kSimple);
  table.add("Equal Less LessOrEqual Greater GreaterOrEqual", {2, 2}, rules::comparison, "",
            kSimple);
  // A counter-based generator takes about two rounds of a multiplication and two bit operations for
  // each number. The Box-Muller transform makes normal numbers of uniform ones, with a logarithm, a
  // root and a sine. The operand is a seed.
  table.add("RandomUniform", {1, 1}, rules::expand, "shape", {8, 0, 0});
  table.add("RandomNormal", {1, 1}, rules::expand, "shape", {10, 2, 0});
  table.add("Where", {3, 3}, with_mask_note<rules::where>, mask, kSimple);
}

void add_reductions(Table& table) {
  table.family(Family::normalization);
  table.add("BatchNormalization", {1, 5}, rules::channel_norm, "epsilon", {2, 0, 0});
  table.add("InstanceNormalization", {1, 3}, rules::channel_norm, "epsilon");
  table.add("GroupNormalization", {1, 3}, rules::channel_norm, "epsilon num_groups");
  table.add("LRN", {1, 1}, rules::channel_norm, "alpha beta bias size");
  table.add("LayerNormalization", {1, 3}, rules::axis_norm, "axis epsilon");
  table.add("RMSNormalization", {1, 2}, rules::axis_norm, "axis epsilon");
  table.add("LpNormalization", {1, 1}, rules::axis_norm, "axis p");
  table.add("MeanVarianceNormalization", {1, 1}, rules::axis_norm, "axes");

  table.family(Family::softmax);
  table.add("Softmax LogSoftmax Hardmax", {1, 1}, rules::axis_norm, "axes axis");

  table.family(Family::reduction);
  constexpr std::string_view reduce = "axes keepdims noop_with_empty_axes";
  table.add("ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceLogSum", {1, 1},
            rules::reduce, reduce, kSimple);
  table.add("ReduceL1 ReduceL2 ReduceSumSquare", {1, 1}, rules::reduce, reduce, {2, 0, 0});
  table.add("ReduceLogSumExp", {1, 1}, rules::reduce, reduce, {3, 1, 0});
  table.add("GlobalAveragePool GlobalMaxPool", {1, 1}, rules::reduce, "", kSimple);
  table.add("GlobalLpPool", {1, 1}, rules::reduce, "p", {2, 0, 0});
  table.add("ArgMax ArgMin", {1, 1}, rules::reduce, "axis keepdims select_last_index", {3, 0, 0});
  table.add("CumSum", {1, 1}, rules::axis_norm, "axis exclusive reverse", kSimple);
  table.add("TopK", {1, 1}, rules::top_k, "axis k largest sorted");
}

void add_data_movement(Table& table) {
  table.family(Family::reshape);
  table.add("Identity", {1, 1}, rules::same);
  table.add("Reshape", {1, 1}, rules::reshape, "allowzero shape");
  table.add("Flatten", {1, 1}, rules::flatten, "axis");
  table.add("Squeeze", {1, 1}, rules::squeeze, "axes");
  table.add("Unsqueeze", {1, 1}, rules::unsqueeze, "axes");

  table.family(Family::movement);
  table.add("Transpose", {1, 1}, rules::transpose, "notation perm");
  table.add("Concat", {1, kMany}, rules::concat, "axis");
  table.add("Split", {1, 1}, rules::split, "axis num_outputs split");
  table.add("Slice", {1, 1}, rules::slice, "axes ends starts steps");
  table.add("Pad", {1, 1}, rules::pad, "axes mode pads value");
  table.add("Expand", {1, 1}, rules::expand, "shape");
  table.add("Tile", {1, 1}, rules::tile, "repeats");
  table.add("DepthToSpace", {1, 1}, rules::depth_to_space, "blocksize mode");
  table.add("SpaceToDepth", {1, 1}, rules::space_to_depth, "blocksize");
  table.add("Col2Im", {1, 1}, rules::columns_to_image,
            "block_shape dilations image_shape pads strides");

  table.family(Family::indexed);
  table.add("Gather", {2, 2}, rules::gather, "axis");
  table.add("GatherElements", {2, 2}, rules::gather_elements, "axis");
  table.add("GatherND", {2, 2}, rules::gather_nd, "batch_dims");
  table.add("ScatterElements", {3, 3}, rules::scatter_elements, "axis reduction");
  table.add("ScatterND", {3, 3}, rules::scatter_nd, "reduction");
  table.add("OneHot", {2, 2}, rules::one_hot, "axis depth");
  table.add("GridSample", {2, 2}, rules::grid_sample, "align_corners mode padding_mode");
  table.add("RoiAlign", {3, 3}, rules::roi_align,
            "coordinate_transformation_mode mode output_height output_width sampling_ratio "
            "spatial_scale");
  table.add("TensorScatter", {2, 3}, rules::tensor_scatter, "axis mode");
  table.add("MaxUnpool", {2, 2}, rules::max_unpool, "kernel_shape output_shape pads strides");
  table.add("ReverseSequence", {2, 2}, rules::reverse_sequence, "batch_axis time_axis");
}

void add_sequences_and_selections(Table& table) {
  table.family(Family::recurrent);
  // The work is for one hidden unit at one step. Each gate adds its two products and applies its
  // function; an LSTM then updates its cell and squashes it, and a GRU resets and blends.
  table.add("LSTM", {3, 8}, rules::recurrent, "direction hidden_size layout", {8, 5, 0});
  table.add("GRU", {3, 6}, rules::recurrent, "direction hidden_size layout linear_before_reset",
            {7, 3, 0});
  table.add("RNN", {3, 6}, rules::recurrent, "direction hidden_size layout", {1, 1, 0});

  table.family(Family::scan);
  table.add("LinearAttention", {3, 6}, rules::linear_attention,
            "kv_num_heads q_num_heads update_rule");

  table.family(Family::selection);
  table.add("NonZero", {1, 1}, rules::non_zero, "bound");
  // The work to test one box against the box just kept: four bounds, two sides clamped at zero, the
  // overlap, the union, a product with the threshold, a comparison, clearing the score, and a
  // running maximum.
  constexpr Arithmetic overlap{15, 0, 0};
  table.add("NonMaxSuppression", {2, 2}, rules::suppression, "bound max_output_boxes_per_class",
            overlap);
  table.add("EfficientNMS", {2, 3}, rules::suppression, "bound max_output_boxes", overlap);

  table.family(Family::spectral);
  table.add("DFT", {1, 1}, rules::fourier, "axis dft_length inverse onesided");
  table.add("STFT", {1, 2}, rules::fourier, "frame_length frame_step onesided");
}

}  // namespace

std::string_view Operator::find_attribute(std::string_view wanted) const {
  for (std::string_view rest = attribute_names; !rest.empty();) {
    const std::string_view attribute = rest.substr(0, rest.find(' '));
    if (equal_ignoring_case(attribute, wanted)) return attribute;
    rest.remove_prefix(std::min(attribute.size() + 1, rest.size()));
  }
  return {};
}

const std::vector<Operator>& all_operators() {
  static const std::vector<Operator> operators = [] {
    Table table;
    add_layers(table);
    add_elementwise(table);
    add_reductions(table);
    add_data_movement(table);
    add_sequences_and_selections(table);
    return table.rows;
  }();
  return operators;
}

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string, const Operator*> index;
    for (const Operator& op : all_operators()) index[lower(op.name)] = &op;
    return index;
  }();
  const auto found = by_name.find(lower(name));
  return found == by_name.end() ? nullptr : found->second;
}

const Operator& operator_named(std::string_view name) {
  if (const Operator* op = find_operator(name)) return *op;
  const auto names =
      mapped(all_operators(), [](const Operator& op) { return std::string(op.name); });
  fail("unknown operator {}{}", quote(name), did_you_mean(name, names));
}

}  // namespace npusim
