// The readers of what comes before or after a decoder, and of the files that have a form of their
// own.
#pragma once

#include "formats/model_config/keys.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim::model_config {

// towers.cpp
/// Gives a multimodal model its tower, or else the reason why it has none.
void read_tower(const Keys& root, const std::string& type, LanguageModel& model);
/// Unmasked layers with layer norms, biases and a plain MLP.
generative::Stack encoder_stack(int64_t width, int64_t layers, int64_t heads, int64_t mlp_size);

// speech.cpp
Generation read_whisper(const Keys& root);

// policies.cpp
/// Whether the file is LeRobot's.
bool is_a_policy(const Keys& root);
Generation read_policy(const Keys& root);

}  // namespace npusim::model_config
