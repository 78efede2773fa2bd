#include "support/reference.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/evaluate/coordinates.hpp"
#include "graph/geometry.hpp"

namespace npusim {
namespace {

/// The operators that the program itself never needs the values of.
class Definitions {
 public:
  Definitions(const Graph& graph, const Node& node, std::vector<const Values*> inputs)
      : signature_(graph.signature(node)),
        node_(node),
        inputs_(std::move(inputs)),
        result_(graph.shape(node.outputs[0])) {}

  Values evaluate() const {
    if (node_.is(Family::convolution)) return convolution();
    if (node_.is(Family::normalization)) return group_norm();
    if (node_.is("GridSample")) return grid_sample();
    if (node_.is("DepthToSpace")) return depth_to_space();
    if (node_.is("MatMul")) return product_of_matrices();
    fail("no definition of {}", node_.op->name);
  }

 private:
  double at(size_t input, const Coordinates& position) const {
    return inputs_[input]->at(offset_of(position, signature_.shape(input)));
  }
  double pixel(int64_t image, int64_t channel, int64_t y, int64_t x) const {
    const Shape& shape = signature_.shape(0);
    return y < 0 || x < 0 || y >= shape[2] || x >= shape[3] ? 0 : at(0, {image, channel, y, x});
  }

  Values convolution() const {
    const Window window = window_of(signature_);
    const bool transposed = node_.is("ConvTranspose");
    const int64_t channels = signature_.shape(0)[1] / window.groups;
    const int64_t filters = result_[1] / window.groups;
    const auto source = [&](const WindowAxis& axis, int64_t output, int64_t tap) {
      if (!transposed) return output * axis.stride - axis.pad_before + tap * axis.dilation;
      const int64_t spread = output + axis.pad_before - tap * axis.dilation;
      return spread % axis.stride == 0 ? spread / axis.stride : -1;
    };
    return tabulate(result_, [&](const Coordinates& out) {
      double sum = inputs_.size() > 2 ? at(2, {out[1]}) : 0;
      for_each_position({channels, window.axes[0].kernel, window.axes[1].kernel},
                        [&](const Coordinates& tap) {
                          const int64_t channel = out[1] / filters * channels + tap[0];
                          sum += pixel(out[0], channel, source(window.axes[0], out[2], tap[1]),
                                       source(window.axes[1], out[3], tap[2])) *
                                 at(1, {transposed ? channel : out[1],
                                        transposed ? out[1] % filters : tap[0], tap[1], tap[2]});
                        });
      return sum;
    });
  }

  Values group_norm() const {
    const Values& x = *inputs_[0];
    const int64_t size =
        count_of(x) / result_[0] / node_.attributes.integer("num_groups", result_[1]);
    return tabulate(result_, [&](const Coordinates& out) {
      const int64_t offset = offset_of(out, result_);
      double sum = 0;
      double squares = 0;
      for (int64_t i = offset / size * size; i < (offset / size + 1) * size; ++i) {
        sum += x[i];
        squares += x[i] * x[i];
      }
      const double mean = sum / real(size);
      const double deviation =
          std::sqrt(squares / real(size) - mean * mean + node_.attributes.number("epsilon", 1e-5));
      return (x[offset] - mean) / deviation * at(1, {out[1]}) + at(2, {out[1]});
    });
  }

  Values grid_sample() const {
    const bool border = node_.attributes.choice("padding_mode", {"zeros", "border"}) == "border";
    const auto position = [&](double g, int64_t size) {
      const double p = node_.attributes.flag("align_corners") ? (g + 1) / 2 * real(size - 1)
                                                              : ((g + 1) * real(size) - 1) / 2;
      return border ? std::clamp(p, 0.0, real(size - 1)) : p;
    };
    return tabulate(result_, [&](const Coordinates& out) {
      const double x = position(at(1, {out[0], out[2], out[3], 0}), signature_.shape(0)[3]);
      const double y = position(at(1, {out[0], out[2], out[3], 1}), signature_.shape(0)[2]);
      const int64_t left = saturate(std::floor(x));
      const int64_t top = saturate(std::floor(y));
      const auto row = [&](int64_t r) {
        return pixel(out[0], out[1], r, left) * (real(left + 1) - x) +
               pixel(out[0], out[1], r, left + 1) * (x - real(left));
      };
      return row(top) * (real(top + 1) - y) + row(top + 1) * (y - real(top));
    });
  }

  Values depth_to_space() const {
    const int64_t block = node_.attributes.integer("blocksize");
    const bool channel_first = node_.attributes.choice("mode", {"DCR", "CRD"}) == "CRD";
    return tabulate(result_, [&](const Coordinates& out) {
      const int64_t phase = out[2] % block * block + out[3] % block;
      return pixel(out[0],
                   channel_first ? out[1] * block * block + phase : phase * result_[1] + out[1],
                   out[2] / block, out[3] / block);
    });
  }

  Values product_of_matrices() const {
    return tabulate(result_, [&](const Coordinates& out) {
      double sum = 0;
      for (int64_t k = 0; k < signature_.shape(0)[2]; ++k)
        sum += at(0, {out[0], out[1], k}) * at(1, {out[0], k, out[2]});
      return sum;
    });
  }

  Signature signature_;
  const Node& node_;
  std::vector<const Values*> inputs_;
  Shape result_;
};

}  // namespace

std::vector<Values> run_reference(const Graph& graph, const std::map<std::string, Values>& given) {
  std::vector<Values> values = mapped(graph.tensors(), [&](const Tensor& tensor) {
    return given.count(tensor.name) > 0 ? given.at(tensor.name) : tensor.values;
  });
  for (const Node& node : graph.nodes()) {
    const auto inputs =
        mapped(node.inputs, [&](TensorId id) -> const Values* { return &values[id]; });
    const auto outputs = evaluate(graph.signature(node), inputs, graph.infer(node));
    for (size_t i = 0; i < node.outputs.size(); ++i)
      values[node.outputs[i]] =
          outputs ? outputs->at(i) : Definitions(graph, node, inputs).evaluate();
  }
  return mapped(graph.outputs(), [&](const GraphOutput& output) { return values[output.tensor]; });
}

}  // namespace npusim
