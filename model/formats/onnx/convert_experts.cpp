// ONNX Runtime's mixtures of experts, MoE and QMoE, in the domain com.microsoft.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/onnx/converters.hpp"

namespace npusim {
namespace {

/// Has three layers, numbered from 0: the first, the second, and a third that gates the first.
class Mixture : Parts {
 public:
  Mixture(Builder& builder, const SourceNode& node)
      : Parts(builder, node),
        is_quantized_(node.type == "QMoE"),
        bits_(is_quantized_ ? node.attributes.integer("expert_weight_bits", 4) : 0) {
    if (is_quantized_ && bits_ != 2 && bits_ != 4 && bits_ != 8)
      fail("'expert_weight_bits' must be 2, 4 or 8, not {}", bits_);
  }

  TensorId convert() {
    Parts& add = *this;
    const Shape shape = builder_.type(node_.input(0)).shape;
    const Shape routes = builder_.type(node_.input(1)).shape;
    if (shape.size() < 2 || product(shape) == 0 || routes.size() != 2 ||
        routes[0] != product(shape) / shape.back() || routes[1] == 0)
      fail("its 'router_probs' is {}, but must be tokens x experts for the input {}",
           to_text(routes), to_text(shape));
    hidden_ = shape.back();
    experts_ = routes[1];
    const TensorId shares = choose(routes[0]);
    const int64_t inner = width_of(1);
    const TensorId rows = reshape(node_.input(0), {routes[0], hidden_});
    TensorId active = activated(layer(0, rows, width_of(0)), inner);
    if (node_.has(weights_input(2))) active = add("Mul", {active, layer(2, rows, width_of(2))});
    const TensorId weighed = add("Mul", {layer(1, active, hidden_), shares});
    return reshape(add("ReduceSum", {weighed}, {{"axes", 1}, {"keepdims", 0}}), shape);
  }

 private:
  /// A layer's weights are followed by their scales, if they are quantized, and by its bias.
  size_t weights_input(size_t layer) const { return 2 + layer * (is_quantized_ ? 3 : 2); }

  /// Picks each token's experts, and gives their shares as [tokens, chosen, 1].
  TensorId choose(int64_t tokens) {
    constexpr size_t own_shares = 14;
    Parts& add = *this;
    const int64_t chosen = node_.attributes.integer("k", 1);
    if (chosen < 1 || chosen > experts_)
      fail("'k' is {}, but must be from 1 to its {} experts", chosen, experts_);
    const bool has_shares = is_quantized_ && node_.has(own_shares);
    const TensorId ranks =
        has_shares ? node_.input(1) : add("Softmax", {node_.input(1)}, {{"axis", -1}});
    const Tensors best =
        builder_.emit(node_.name + "/TopK", "TopK", {ranks}, {{"axis", -1}, {"k", chosen}}, 2);
    choices_ = best[1];
    TensorId shares =
        has_shares ? add("GatherElements", {node_.input(own_shares), choices_}, {{"axis", 1}})
                   : best[0];
    if (node_.attributes.flag("normalize_routing_weights"))
      shares = add("Div", {shares, add("ReduceSum", {shares}, {{"axes", -1}})});
    return reshape(shares, {tokens, chosen, 1});
  }

  /// A layer's other size than the hidden one. Releases differ in the order of the weights' axes,
  /// so it follows from their number.
  int64_t width_of(size_t layer) const {
    const TensorType type = builder_.type(node_.input(weights_input(layer)));
    const int64_t packed = is_quantized_ ? std::max<int64_t>(bits_of(type.data) / bits_, 1) : 1;
    if (type.rank() != 3 || type.elements() == 0 || type.shape[0] != experts_ ||
        type.elements() / experts_ * packed % hidden_ != 0)
      fail("its 'fc{}_experts_weights' is {}, which does not fit {} experts and {} features",
           layer + 1, to_text(type.shape), experts_, hidden_);
    return type.elements() / experts_ * packed / hidden_;
  }

  /// The weights that share a scale, or 0 for all `k` of an output.
  int64_t group_size(size_t layer, int64_t k) const {
    int64_t size = node_.attributes.integer("block_size", 0);
    const Shape scales = node_.has(weights_input(layer) + 1)
                             ? builder_.type(node_.input(weights_input(layer) + 1)).shape
                             : Shape{};
    if (size <= 0 && scales.size() == 3 && scales[2] > 1) size = ceil_div(k, scales[2]);
    return std::clamp<int64_t>(size, 0, limits::kGroupSize);
  }

  TensorId layer(size_t index, TensorId rows, int64_t outputs) {
    Parts& add = *this;
    const TensorId given = node_.input(weights_input(index));
    const int64_t k = builder_.type(rows).shape.back();
    const Shape shape{experts_, k, outputs};
    const TensorId weights =
        is_quantized_ ? builder_.constant({bits_ <= 4 ? DataType::i4 : DataType::i8, shape}, {},
                                          builder_.graph().tensor(given).name)
                      : reshape(given, shape);
    const TensorId result = builder_.emit(fmt::format("{}/fc{}", node_.name, index + 1),
                                          "ExpertMatMul", {rows, weights, choices_});
    if (const NodeId id = builder_.graph().tensor(result).producer;
        is_quantized_ && id != kNoNode) {
      builder_.graph().set_stored_bits(id, bits_);
      builder_.graph().set_group_size(id, group_size(index, k));
    }
    const size_t bias = weights_input(index + 1) - 1;
    if (!node_.has(bias)) return result;
    return add("Add", {result, add("Gather", {node_.input(bias), choices_})});
  }

  TensorId activated(TensorId data, int64_t inner) {
    Parts& add = *this;
    const std::string_view function =
        node_.attributes.choice("activation_type", {"relu", "gelu", "silu", "swiglu", "identity"});
    const int64_t width = builder_.type(data).shape.back();
    const bool holds_its_gate = function == "swiglu" && !node_.has(weights_input(2));
    if (width != (holds_its_gate ? 2 : 1) * inner)
      fail("its first layer has {} outputs, but with {} the second needs {}", width, function,
           (holds_its_gate ? 2 : 1) * inner);
    if (function == "identity") return data;
    if (!holds_its_gate)
      return add(function == "relu" ? "Relu" : function == "gelu" ? "Gelu" : "Swish", {data});
    if (node_.attributes.has("swiglu_limit")) data = add("Clip", {data});
    // Interleaved pairs cost the same as halves, so both forms read alike.
    Tensors halves = split(data, {inner, inner});
    if (const double beta = node_.attributes.number("activation_beta", 0); beta != 0) {
      const DataType type = builder_.type(data).data;
      halves[1] = add("Add", {halves[1], builder_.constant({type, {}}, {as_element(beta, type)})});
    }
    return add("Mul", {add("Swish", {halves[0]}), halves[1]});
  }

  bool is_quantized_;
  int64_t bits_;
  int64_t hidden_ = 0;
  int64_t experts_ = 0;
  TensorId choices_ = kAbsent;
};

}  // namespace

void add_expert_converters(Converters& converters) {
  converters["com.microsoft.MoE"] =
      converters["com.microsoft.QMoE"] = [](Builder& builder, const SourceNode& node) -> Tensors {
    return {Mixture(builder, node).convert()};
  };
}

}  // namespace npusim
