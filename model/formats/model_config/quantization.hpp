#pragma once

#include "formats/model_config/decoder.hpp"

namespace npusim::model_config {

/// Gives each of the decoder's matrices the format that the file's quantizer stored it in, if the
/// file names one.
void read_quantization(const Keys& root, Decoder& decoder, std::vector<Diagnostic>& notices);

}  // namespace npusim::model_config
