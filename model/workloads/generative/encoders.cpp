// What turns images and sound into tokens.
#include <fmt/format.h>

#include "workloads/generative/layers.hpp"

namespace npusim::generative {
namespace {

constexpr Pass kUnmasked{Pass::Cache::none, 0, false};

TensorId add_patches(Writer& add, const Tower& tower, int64_t images, ImageSize size) {
  const int64_t width = tower.stack.hidden;
  const int64_t patches = tower.patches_of(size);
  if (!tower.size) {
    const Shape cut{images, patches, tower.channels * tower.patch * tower.patch};
    return add.linear("patch_embed", add.input("pixel_values", {DataType::u8, cut}), width,
                      tower.patches_have_bias);
  }
  const TensorId pixels =
      add.input("pixel_values", {DataType::u8, {images, tower.channels, size.height, size.width}});
  const TensorId map =
      add("patch_embed", "Conv",
          {add("to_float", "Cast", {pixels}, {{"to", std::string("f32")}}),
           add.weights({width, tower.channels, tower.patch, tower.patch}), add.weights({width})},
          {{"strides", tower.patch}});
  return add.transpose("by_patch", add.reshape("flatten", map, {images, width, patches}),
                       {0, 2, 1});
}

TensorId with_learned_positions(Writer& add, TensorId tokens, int64_t positions) {
  if (positions == 0) return tokens;
  const Shape shape = add.shape(tokens);
  TensorId rows = add.weights({positions, shape[2]});
  if (positions != shape[1])
    rows = add("embed_positions", "Gather",
               {rows, add.input("position_ids", {DataType::i32, {shape[1]}})});
  return add("add_positions", "Add", {tokens, rows});
}

/// Each square of patches as one token: their mean, or all their values in a row.
TensorId merge_patches(Writer& add, const Tower& tower, const Pass& pass, TensorId patches) {
  const int64_t side = tower.merged;
  if (side == 1) return patches;
  const int64_t images = add.shape(patches)[0];
  const int64_t width = add.width(patches);
  const int64_t tokens = (pass.rows / side) * (pass.cols / side);
  if (tower.projector == Tower::Projector::pooled) {
    const TensorId map = add.reshape("as_a_map", add.transpose("by_channel", patches, {0, 2, 1}),
                                     {images, width, pass.rows, pass.cols});
    const TensorId means = add("pool", "AveragePool", {map},
                               {{"kernel_shape", Shape(2, side)}, {"strides", Shape(2, side)}});
    return add.transpose("by_token", add.reshape("pooled", means, {images, width, tokens}),
                         {0, 2, 1});
  }
  // A host that cuts the patches puts those of a square next to each other.
  if (tower.size)
    patches = add.transpose(
        "by_square",
        add.reshape("squares", patches,
                    {images * pass.rows / side, side, pass.cols / side, side * width}),
        {0, 2, 1, 3});
  return add.reshape("merge", patches, {images, tokens, side * side * width});
}

TensorId add_projector_mlp(Writer& add, const std::string& name, TensorId merged, int64_t width) {
  const TensorId inner = add.linear(name + "fc1", merged, add.width(merged), true);
  return add.linear(name + "fc2", add(name + "act_fn", "Gelu", {inner}), width, true);
}

}  // namespace

std::vector<TensorId> add_tower(Writer& add, const Tower& tower, int64_t images, ImageSize size,
                                int64_t width) {
  Pass pass = kUnmasked;
  pass.rows = size.height / tower.patch;
  pass.cols = size.width / tower.patch;
  add.begin_block("vision.", nullptr);
  TensorId hidden =
      with_learned_positions(add, add_patches(add, tower, images, size), tower.learned_positions);
  hidden = add_layers(add, tower.stack, pass, hidden, "vision.");

  add.begin_block("vision.", nullptr);
  TensorId merged = merge_patches(add, tower, pass, add_final_norm(add, tower.stack, hidden));
  if (tower.projector == Tower::Projector::pooled) merged = add.norm("projector.norm", merged);
  if (tower.projector != Tower::Projector::mlp)
    return {add.linear("projector", merged, width, tower.projector_has_bias)};
  std::vector results{add_projector_mlp(add, "projector.", merged, width)};
  for (int64_t index = 0; index < tower.deep_projectors; ++index) {
    const std::string name = fmt::format("deepstack.{}.", index);
    const TensorId joined = add.reshape(name + "merge", hidden, add.shape(merged));
    results.push_back(
        add_projector_mlp(add, name, add.norm(name + "norm", joined, tower.stack.norms), width));
  }
  return results;
}

TensorId add_speech_encoder(Writer& add, const SpeechEncoder& encoder, int64_t batch) {
  constexpr int64_t taps = 3;
  const int64_t width = encoder.stack.hidden;
  add.begin_block("encoder.", nullptr);
  TensorId frames =
      add.input("input_features", {DataType::f32, {batch, encoder.mel_bins, encoder.frames()}});
  for (const int64_t stride : {1, 2}) {
    const std::string name = fmt::format("conv{}", stride);
    const TensorId weights = add.weights({width, add.shape(frames)[1], taps});
    frames = add(name + ".act_fn", "Gelu",
                 {add(name, "Conv", {frames, weights, add.weights({width})},
                      {{"pads", Shape{1, 1}}, {"strides", stride}})});
  }
  TensorId hidden =
      with_learned_positions(add, add.transpose("by_token", frames, {0, 2, 1}), encoder.positions);
  hidden = add_layers(add, encoder.stack, kUnmasked, hidden, "encoder.");
  add.begin_block("encoder.", nullptr);
  return add_final_norm(add, encoder.stack, hidden);
}

}  // namespace npusim::generative
