#pragma once

#include <optional>

#include "core/diagnostic.hpp"
#include "workloads/generative/parts.hpp"

namespace npusim {

struct ImageSize {
  int64_t width = 0;
  int64_t height = 0;

  friend bool operator==(ImageSize a, ImageSize b) {
    return a.width == b.width && a.height == b.height;
  }
};

/// Reads "448x336", the width first, or "448" for a square.
ImageSize parse_image_size(std::string_view text);
std::string to_text(ImageSize size);

namespace generative {

/// Turns an image into tokens of the prompt.
struct Tower {
  enum class Projector {
    linear,  ///< Of the joined patches.
    pooled,  ///< Averages the patches, norms them and projects them.
    mlp,     ///< Norms and joins the patches, and has two layers.
  };

  Stack stack;
  int64_t patch = 1;     ///< Pixels along a side.
  int64_t channels = 3;  ///< Of a pixel, over all the frames in one patch.
  bool patches_have_bias = true;
  /// Every image is resized to this. Without it the size is free, and the host cuts the patches.
  std::optional<ImageSize> size = std::nullopt;
  int64_t learned_positions = 0;
  int64_t merged = 1;  ///< Patches along a side of the square that becomes one token.
  Projector projector = Projector::linear;
  bool projector_has_bias = false;
  /// Further projectors, whose results are added after the decoder's first layers.
  int64_t deep_projectors = 0;
  int64_t marks = 0;  ///< Tokens that stand before and after each image.

  /// The size at which the tower sees an image.
  ImageSize seen_size(ImageSize given) const;
  int64_t patches_of(ImageSize seen) const { return (seen.width / patch) * (seen.height / patch); }
  int64_t tokens_of(ImageSize seen) const {
    return (seen.width / patch / merged) * (seen.height / patch / merged);
  }
};

/// Turns a window of sound into the tokens to which a decoder attends.
struct SpeechEncoder {
  Stack stack;
  int64_t mel_bins = 1;
  int64_t positions = 1;

  /// A token is two frames, of 10 ms each.
  int64_t frames() const { return 2 * positions; }
  double seconds() const { return real(frames()) / 100; }
};

/// Refines a chunk of actions from noise, in steps that attend to the backbone's cache.
struct ActionExpert {
  Stack stack;
  int64_t chunk = 1;
  int64_t steps = 1;
  int64_t action_size = 1;
  int64_t state_size = 1;
  /// Otherwise the robot's state is a token of every step.
  bool state_is_in_prefix = false;
  int64_t least_prefix = 0;  ///< A shorter prefix is padded.
};

}  // namespace generative

/// A decoder, with whatever comes before or after it.
struct LanguageModel {
  /// What follows the last norm.
  struct Head {
    enum class Kind { next_token, sequence_labels, token_labels, hidden_states };

    Kind kind = Kind::next_token;
    int64_t labels = 0;
  };

  /// How a quantized checkpoint is stored.
  struct Checkpoint {
    WeightFormat usual;                 ///< The most frequent among its quantized matrices.
    generative::WeightFormats formats;  ///< Of the embeddings and the head.
    std::optional<DataType> cache;
  };

  /// Which of the prompt's tokens see later ones.
  enum class Unmasked { none, within_an_image, all };

  std::string family;
  generative::Stack decoder;
  int64_t vocabulary = 0;
  int64_t embedding_size = 0;     ///< It is projected, where that is not the decoder's width.
  int64_t learned_positions = 0;  ///< Rows of their table, or 0.
  int64_t side_vocabulary = 0;    ///< Rows of the table of the layers' side inputs.
  int64_t positions = 0;          ///< The most tokens of a sequence, or 0 if unknown.
  Head head;
  Unmasked unmasked = Unmasked::none;
  bool ties_embeddings = false;
  bool caps_logits = false;
  std::optional<Checkpoint> checkpoint;

  std::optional<generative::Tower> tower;
  /// For a multimodal file without a `tower`: why it takes no image.
  std::optional<Diagnostic> lack_of_a_tower;
  std::optional<generative::SpeechEncoder> speech;
  std::optional<generative::ActionExpert> expert;

  bool generates() const { return head.kind == Head::Kind::next_token; }
  bool has_experts() const;
  /// Whether the last product reads the table of embeddings: they are tied, and stored alike.
  bool shares_its_table() const;
  void forget_checkpoint();
};

}  // namespace npusim
