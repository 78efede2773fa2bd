#pragma once

#include <string>
#include <vector>

#include "formats/workload_file.hpp"

namespace npusim {

/// One way to write a decoder's layer, with 16 query heads of 64 on 4 key heads.
struct DecoderSpelling {
  enum class Cache {
    concat,
    concat_rows_out,
    tensor_scatter,
    scatter_nd,
    turned_scatter,
    scatter_elements
  };
  enum class Heads { grouped, expand, gather, concat, tile };
  enum class Rotary { halves, slices, products, interleaved };
  enum class Mask { trilu, constant, where, input };

  int64_t tokens = 1;
  int64_t past = 1024;
  Cache cache = Cache::concat;
  Heads heads = Heads::grouped;
  Rotary rotary = Rotary::halves;
  Mask mask = Mask::trilu;
};

/// The lines of a trace.
std::string decoder_layer(const DecoderSpelling& spelling);
/// The plain spelling, and then one for each other choice of each part.
std::vector<DecoderSpelling> decoder_spellings(int64_t tokens, int64_t past);

/// A small config.json of the family llama. `keys` come last, and so replace those of the same
/// name.
std::string small_model(const std::string& keys = "");

/// "key=value" for each option, separated by spaces. A value may hold a further '='.
ReadOptions options_of(const std::string& words);
Workload small_request(const std::string& words, const std::string& keys = "");

}  // namespace npusim
