#include "support/random_cases.hpp"

#include <fmt/format.h>
#include "core/errors.hpp"

namespace npusim {
namespace {

class NetworkMaker {
 public:
  NetworkMaker(int seed, std::string prefix, bool of_any_kind)
      : dice_(seed), prefix_(std::move(prefix)), of_any_kind_(of_any_kind) {}

  Workload make() {
    const int64_t frames = dice_.chance(15) ? 2 : 1;
    TensorId x = graph_.add_input(
        prefix_,
        {DataType::f32, {frames, dice_.between(1, 8), dice_.between(8, 96), dice_.between(8, 96)}});
    x = convolve(x, dice_.between(1, 8) * 4, dice_.between(1, 2));
    for (int64_t blocks = dice_.between(2, 8); blocks > 0; --blocks) {
      x = of_any_kind_ && dice_.chance(45) ? general_block(x) : block(x);
      if (dice_.chance(10)) graph_.add_output(graph_.producer(x)->name, x);
    }
    if (dice_.chance(50)) {
      x = add("Flatten", {add("GlobalAveragePool", {x})});
      x = add("Softmax", {add("Gemm", {x, weights({graph_.shape(x)[1], dice_.between(2, 3000)})})});
    }
    graph_.add_output("result", add("Tanh", {x}));
    const int64_t copies = dice_.chance(30) ? dice_.between(2, 6) : 1;
    return {"random", graph_, copies, false, "", {}};
  }

 private:
  TensorId add(std::string_view type, std::vector<TensorId> inputs, Attributes attributes = {}) {
    const TensorId result = graph_.add(prefix_ + std::to_string(graph_.nodes().size()), type,
                                       std::move(inputs), std::move(attributes));
    if (dice_.chance(4)) {
      graph_.set_precision(
          graph_.tensor(result).producer,
          dice_.pick<Precision>({Precision::int16, Precision::w4a8, Precision::fp16}));
    }
    return result;
  }

  TensorId weights(Shape shape) { return graph_.add_constant({DataType::f32, std::move(shape)}); }

  TensorId convolve(TensorId x, int64_t filters, int64_t stride = 1, int64_t groups = 1) {
    const auto kernel = dice_.pick<int64_t>({1, 1, 3, 3, 3, 5, 7});
    const auto dilation = stride == 1 ? dice_.pick<int64_t>({1, 1, 1, 1, 2, 6}) : 1;
    x = add("Conv", {x, weights({filters, graph_.shape(x)[1] / groups, kernel, kernel})},
            {{"strides", stride},
             {"group", groups},
             {"dilations", dilation},
             {"pads", kernel / 2 * dilation}});
    if (dice_.chance(40)) return add("Mul", {x, add("Sigmoid", {x})});
    return dice_.chance(70) ? add("Relu", {x}) : x;
  }

  TensorId input(DataType data, Shape shape) {
    return graph_.add_input("in" + std::to_string(graph_.inputs().size()),
                            {data, std::move(shape)});
  }

  TensorId masked(TensorId scores) {
    const int64_t tokens = graph_.shape(scores).back();
    if (dice_.chance(30))
      scores = add(dice_.pick<std::string>({"Tanh", "Gelu", "Softsign"}), {scores});
    if (dice_.chance(25)) return add("Add", {scores, input(DataType::f32, {1, 1, 1, tokens})});
    if (dice_.chance(25)) return add("Add", {scores, weights({2, tokens, tokens})});
    const int64_t window = dice_.chance(50) ? tokens : dice_.between(1, tokens);
    return add("Add", {scores, weights({tokens, tokens})}, {{"diagonals", Shape{1 - window, 0}}});
  }

  TensorId with_state(TensorId x) {
    const TensorId last = input(DataType::f32, graph_.shape(x));
    const TensorId next = add("Add", {last, x});
    graph_.add_output(graph_.producer(next)->name, next);
    graph_.mark_state(last);
    graph_.mark_state(next);
    return add("Tanh", {next});
  }

  /// Each row of the map is a time step, and each column a sample.
  TensorId recur(TensorId x) {
    const Shape shape = graph_.shape(x);
    const auto [type, gates] =
        dice_.pick<std::pair<std::string, int64_t>>({{"RNN", 1}, {"GRU", 3}, {"LSTM", 4}});
    const int64_t hidden = dice_.between(1, 24) * 4;
    x = add("Reshape", {add("Transpose", {x}, {{"perm", Axes{2, 0, 3, 1}}})},
            {{"shape", Shape{shape[2], -1, shape[1]}}});
    x = add(type, {x, weights({1, gates * hidden, shape[1]}), weights({1, gates * hidden, hidden})},
            {{"hidden_size", hidden}});
    x = add("Reshape", {x}, {{"shape", Shape{shape[2], shape[0], shape[3], hidden}}});
    return add("Transpose", {x}, {{"perm", Axes{1, 3, 0, 2}}});
  }

  TensorId users_kernel(TensorId x) {
    KernelDescription description;
    description.type = "Filter" + std::to_string(graph_.nodes().size());
    description.outputs.emplace_back();
    description.per_output = {{"alu", std::to_string(dice_.between(1, 20))}};
    for (const char* work : {"macs", "nonlinear", "divides"}) {
      if (dice_.chance(30)) description.per_output[work] = std::to_string(dice_.between(1, 9));
    }
    if (dice_.chance(50)) description.window = {"3", "3"};
    Node node;
    node.name = prefix_ + std::to_string(graph_.nodes().size());
    node.kernel = std::make_shared<const CustomKernel>(std::move(description));
    node.op = &node.kernel->op();
    node.inputs = {x};
    return graph_.node(graph_.add_node(std::move(node))).outputs[0];
  }

  TensorId general_block(TensorId x) {
    const Shape shape = graph_.shape(x);
    switch (dice_.between(0, 4)) {
      case 0:
        return with_state(x);
      case 1:
        return recur(x);
      case 2: {
        const TensorId indices = input(DataType::i64, {dice_.between(1, 8) * 4});
        return add("Gather", {x, indices}, {{"axis", dice_.between(1, 3)}});
      }
      case 3:
        return users_kernel(x);
      default:
        return shape[2] * shape[3] <= 900 ? attend(x) : convolve(x, shape[1], 2);
    }
  }

  TensorId attend(TensorId x) {
    const Shape shape = graph_.shape(x);
    TensorId tokens = add("Transpose", {add("Reshape", {x}, {{"shape", Shape{0, 0, -1}}})},
                          {{"perm", Axes{0, 2, 1}}});
    tokens = add("LayerNormalization", {tokens, weights({shape[1]})});
    const auto project = [&](const Axes& order) {
      const TensorId heads =
          add("Reshape", {add("MatMul", {tokens, weights({shape[1], shape[1]})})},
              {{"shape", Shape{0, 0, 2, -1}}});
      return add("Transpose", {heads}, {{"perm", order}});
    };
    const TensorId query = project({0, 2, 1, 3});
    TensorId scores = add("MatMul", {query, project({0, 2, 3, 1})});
    scores = add("Softmax", {of_any_kind_ ? masked(scores) : scores});
    const TensorId weighed = add("MatMul", {scores, project({0, 2, 1, 3})});
    return add("Reshape", {add("Transpose", {weighed}, {{"perm", Axes{0, 1, 3, 2}}})},
               {{"shape", shape}});
  }

  TensorId block(TensorId x) {
    const Shape shape = graph_.shape(x);
    const int64_t channels = shape[1];
    const bool small = shape[2] * shape[3] <= 900;
    switch (dice_.between(0, 10)) {
      case 0:
        return add("Add", {x, convolve(convolve(x, dice_.between(1, 40) * 4), channels)});
      case 1:
        return convolve(x, channels, dice_.between(1, 2), dice_.pick<int64_t>({2, channels}));
      case 2: {
        const TensorId half = add("Split", {x}, {{"axis", 1}, {"num_outputs", 2}});
        return add("Concat", {half, half + 1, convolve(half + 1, channels)}, {{"axis", 1}});
      }
      case 3:
        return add(dice_.chance(50) ? "MaxPool" : "AveragePool", {x},
                   {{"kernel_shape", 3}, {"pads", 1}, {"strides", dice_.between(1, 2)}});
      case 4:
        return small ? add("Resize", {x},
                           {{"scales", Shape{1, 1, 2, 2}}, {"mode", std::string("linear")}})
                     : x;
      case 5:
        return small ? add("ConvTranspose", {x, weights({channels, 8, 4, 4})},
                           {{"strides", 2}, {"pads", 1}})
                     : x;
      case 6:
        return add("Mul", {x, add("Sigmoid", {convolve(add("GlobalAveragePool", {x}), channels)})});
      case 7:
        return add("GroupNormalization", {x, weights({channels})}, {{"num_groups", 2}});
      case 8:
        return small ? attend(x) : add("Transpose", {x}, {{"perm", Axes{0, 1, 3, 2}}});
      default:
        return convolve(x, dice_.between(1, 96) * 4, 2);
    }
  }

  Dice dice_;
  std::string prefix_;
  bool of_any_kind_;
  Graph graph_;
};

}  // namespace

Workload random_network(int seed, const std::string& prefix) {
  return NetworkMaker(seed, prefix, false).make();
}

Workload random_network_of_any_kind(int seed) { return NetworkMaker(seed, "n", true).make(); }

std::string random_trace_of_blocks(int seed) {
  Dice dice(seed + 2'000'000);
  const int64_t tokens = dice.pick<int64_t>({1, 1, 8, 40});
  const int64_t width = 32 * dice.between(1, 8);
  std::string inputs = fmt::format("gpnpu-trace 1\ninput x0 f32[1,{},{}]\n", tokens, width);
  std::string lines;
  std::string kept;
  const int64_t blocks = dice.between(1, 3);
  for (int64_t i = 0; i < blocks; ++i) {
    const bool repeats = dice.chance(70);
    if (repeats) lines += fmt::format("repeat {}\n", dice.between(2, 6));
    lines += fmt::format("k{0} = MatMul(x{0}, f32[{1},{1}])\n", i, width);
    const int64_t kind = dice.between(0, 2);
    if (kind == 0) {
      lines += fmt::format("x{} = Relu(k{})\n", i + 1, i);
    } else if (kind == 1) {
      inputs += fmt::format("state s{} f32[1,{},{}]\n", i, tokens, width);
      lines += fmt::format("n{0} = Add(s{0}, k{0})\nx{1} = Tanh(n{0})\n", i, i + 1);
    } else {
      inputs += fmt::format("state s{} f32[1,{},{}]\n", i, dice.between(16, 600), width);
      lines += fmt::format(
          "n{0} = Concat(s{0}, k{0}) axis=1\nt{0} = Transpose(n{0}) perm=[0,2,1]\n"
          "q{0} = MatMul(x{0}, t{0})\nw{0} = Softmax(q{0})\nx{1} = MatMul(w{0}, n{0})\n",
          i, i + 1);
    }
    if (kind > 0) kept += fmt::format("keep n{}\n", i);
    if (repeats) lines += "end\n";
  }
  return fmt::format("{}{}{}output x{}\n", inputs, lines, kept, blocks);
}

std::vector<std::string> random_gpnpu(int seed) {
  Dice dice(seed + 1'000'000);
  const std::vector<int> sides{4, 5, 8, 12, 16, 24, 32, 48, 64, 128};
  return {fmt::format("array.rows={}", dice.pick(sides)),
          fmt::format("array.cols={}", dice.pick(sides)),
          fmt::format("array.macs_per_pe={}", 4 << dice.between(0, 3)),
          fmt::format("array.lrm={}B", 512 << dice.between(0, 4)),
          fmt::format("ocm.size={}KiB", 256 << dice.between(0, 8)),
          fmt::format("ddr.read_bandwidth={}GB/s", 1 << dice.between(0, 9)),
          fmt::format("ddr.write_bandwidth={}GB/s", 1 << dice.between(0, 9)),
          fmt::format("ddr.shared_bandwidth={}GB/s", dice.chance(25) ? 1 << dice.between(0, 9) : 0),
          fmt::format("cores={}", dice.chance(20) ? dice.between(2, 4) : 1),
          fmt::format("io.bits={}", 8 << dice.between(0, 2)),
          fmt::format("io.overlap={}", dice.chance(50)),
          fmt::format("compiler.fusion={}", dice.chance(90)),
          fmt::format("compiler.resident_weights={}", dice.chance(20))};
}

std::vector<std::string> random_gpnpu_of_any_kind(int seed) {
  Dice dice(seed + 3'000'000);
  std::vector<std::string> overrides = random_gpnpu(seed);
  overrides.push_back(fmt::format("compiler.packing={}", dice.chance(50)));
  if (dice.chance(35))
    append(overrides, {"multicore.mode=split", fmt::format("cores={}", dice.between(2, 8))});
  return overrides;
}

std::vector<std::string> random_dataflow(int seed) {
  Dice dice(seed);
  return {fmt::format("clusters={}", dice.between(1, 4)),
          fmt::format("cluster.controllers={}", dice.between(4, 12)),
          fmt::format("cluster.subclusters={}", dice.between(8, 64)),
          fmt::format("cluster.memory_units={}", dice.between(32, 256)),
          fmt::format("link.generation={}", dice.between(1, 5)),
          fmt::format("link.lanes={}", dice.between(1, 4)),
          fmt::format("controller.frame_setup={}us", dice.pick<int>({0, 0, 100})),
          fmt::format("compiler.skip_frames={}", dice.between(1, 3)),
          fmt::format("context.prefetch={}", dice.chance(50))};
}

}  // namespace npusim
