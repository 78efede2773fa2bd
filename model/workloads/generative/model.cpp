#include "workloads/generative/model.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {

ImageSize parse_image_size(std::string_view text) {
  constexpr int64_t longest = 16'384;
  const std::string word = lower(trim(text));
  const std::vector<std::string_view> sides = split(word, 'x');
  const auto side = [&](std::string_view digits) {
    const int64_t pixels = parse_integer(trim(digits)).value_or(0);
    if (sides.size() > 2 || pixels < 1 || pixels > longest)
      fail("expected a width and a height of up to {} pixels, as in 448x336, not {}",
           with_commas(longest), quote(text));
    return pixels;
  };
  return {side(sides.empty() ? "" : sides.front()), side(sides.empty() ? "" : sides.back())};
}

std::string to_text(ImageSize size) { return fmt::format("{}x{}", size.width, size.height); }

namespace generative {

int64_t Stack::layer_count() const {
  int64_t count = 0;
  for (const Layers& alike : layers) count += alike.count;
  return count;
}

void Stack::merge_alike_layers() {
  std::vector<Layers> kinds;
  for (const Layers& some : layers) {
    const auto alike = std::find_if(kinds.begin(), kinds.end(), [&](const Layers& kind) {
      return kind.mixer == some.mixer && kind.feed_forward == some.feed_forward &&
             kind.formats == some.formats;
    });
    if (alike == kinds.end()) {
      kinds.push_back(some);
    } else {
      alike->count += some.count;
    }
  }
  layers = std::move(kinds);
}

ImageSize Tower::seen_size(ImageSize given) const {
  if (size) return *size;
  const int64_t unit = patch * merged;
  // A half goes to the even side, as in the model's own preprocessor.
  const auto rounded = [&](int64_t pixels) {
    return unit * std::max<int64_t>(std::llrint(ratio(pixels, unit)), 1);
  };
  return {rounded(given.width), rounded(given.height)};
}

}  // namespace generative

bool LanguageModel::has_experts() const {
  return any_of(decoder.layers, [](const auto& kind) { return kind.feed_forward.experts > 0; });
}

bool LanguageModel::shares_its_table() const {
  return generates() && ties_embeddings &&
         (!checkpoint ||
          checkpoint->formats.at("embed_tokens") == checkpoint->formats.at("lm_head"));
}

void LanguageModel::forget_checkpoint() {
  checkpoint.reset();
  for (generative::Layers& alike : decoder.layers) alike.formats.clear();
  decoder.merge_alike_layers();
}

}  // namespace npusim
