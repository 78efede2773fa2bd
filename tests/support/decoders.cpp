#include "support/decoders.hpp"

#include "io/text.hpp"

#include <fmt/format.h>

namespace npusim {
namespace {

using Spelling = DecoderSpelling;

// In these lines `$` is q, k or v, and the capitals in angle brackets are sizes.
constexpr const char* kProjection = R"(
  $p = MatMul(normed, f32[1024,<F>])
  $r = Reshape($p) shape=[1,<T>,<H>,64]
  $t = Transpose($r) perm=[0,2,1,3])";

std::string rotary_lines(Spelling::Rotary form) {
  const std::string turn = R"(
    $c = Mul($t, cos)
    $s = Mul($swapped, sin)
    $ = Add($c, $s))";
  switch (form) {
    case Spelling::Rotary::halves:
      return R"(
        $h = Split($t) axis=-1 split=[32,32]
        $n = Neg($h@1)
        $swapped = Concat($n, $h@0) axis=-1)" +
             turn;
    case Spelling::Rotary::slices:
      return R"(
        $a = Slice($t) axes=3 starts=0 ends=32
        $b = Slice($t) axes=3 starts=32 ends=64
        $n = Neg($b)
        $swapped = Concat($n, $a) axis=-1)" +
             turn;
    case Spelling::Rotary::interleaved:
      return R"(
        $pairs = Reshape($t) shape=[1,<H>,<T>,32,2]
        $h = Split($pairs) axis=-1 split=[1,1]
        $n = Neg($h@1)
        $stacked = Concat($n, $h@0) axis=-1
        $swapped = Reshape($stacked) shape=[1,<H>,<T>,64])" +
             turn;
    case Spelling::Rotary::products:
      break;
  }
  return R"(
    $h = Split($t) axis=-1 split=[32,32]
    $ac = Mul($h@0, half_cos)
    $bs = Mul($h@1, half_sin)
    $as = Mul($h@0, half_sin)
    $bc = Mul($h@1, half_cos)
    $first = Sub($ac, $bs)
    $second = Add($as, $bc)
    $ = Concat($first, $second) axis=-1)";
}

std::string cache_lines(Spelling::Cache form) {
  const std::string fixed = "\ninput $past f32[1,4,<K>,64]\noutput $all\n$all = ";
  switch (form) {
    case Spelling::Cache::concat:
      return "\ninput $past f32[1,4,<P>,64]\n$all = Concat($past, $) axis=2\noutput $all";
    case Spelling::Cache::concat_rows_out:
      return "\ninput $past f32[1,4,<P>,64]\n$all = Concat($past, $) axis=2\noutput $";
    case Spelling::Cache::tensor_scatter:
      return fixed + "TensorScatter($past, $, position) axis=-2";
    case Spelling::Cache::scatter_nd:
      return fixed + "ScatterND($past, row_places, $)";
    case Spelling::Cache::turned_scatter:
      return R"(
        input $past f32[1,4,<K>,64]
        $old = Transpose($past) perm=[2,1,0,3]
        $new = Transpose($) perm=[2,1,0,3]
        $both = ScatterND($old, i64[<T>,1], $new)
        $all = Transpose($both) perm=[2,1,0,3]
        output $all)";
    case Spelling::Cache::scatter_elements:
      break;
  }
  return fixed + "ScatterElements($past, places, $) axis=2";
}

std::string head_lines(Spelling::Heads form) {
  if (form == Spelling::Heads::grouped) return "\n$heads = Identity($all)";
  if (form == Spelling::Heads::tile) return "\n$heads = Tile($all) repeats=[1,4,1,1]";
  if (form == Spelling::Heads::gather) return "\n$heads = Gather($all, i64[16]) axis=1";
  if (form == Spelling::Heads::concat) return "\n$heads = Concat($all, $all, $all, $all) axis=1";
  return R"(
    $u = Unsqueeze($all) axes=2
    $e = Expand($u) shape=[1,4,4,<K>,64]
    $heads = Reshape($e) shape=[1,16,<K>,64])";
}

std::string mask_line(Spelling::Mask form) {
  switch (form) {
    case Spelling::Mask::trilu:
      return "\nmasked = Trilu(scaled) upper=0 k=<P>";
    case Spelling::Mask::constant:
      return "\nmasked = Add(scaled, f32[1,1,<T>,<K>])";
    case Spelling::Mask::where:
      return "\nmasked = Where(bool[<T>,<K>], scaled, f32[]{-10000})";
    case Spelling::Mask::input:
      break;
  }
  return "\ninput mask f32[1,1,<T>,<K>]\nmasked = Add(scaled, mask)";
}

std::string filled(std::string text,
                   const std::vector<std::pair<std::string, std::string>>& values) {
  for (const auto& [mark, value] : values) {
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
      text.replace(at, mark.size(), value);
  }
  return text;
}

}  // namespace

std::string decoder_layer(const DecoderSpelling& spelling) {
  std::string text = R"(
    input x f32[1,<T>,1024]
    input position i64[1]
    input row_places i64[1,4,<T>,3]
    input places i64[1,4,<T>,64]
    const cos f32[1,1,<T>,64]
    const sin f32[1,1,<T>,64]
    const half_cos f32[<T>,32]
    const half_sin f32[<T>,32]
    normed = RMSNormalization(x, f32[1024]) axis=-1)";
  for (const std::string operand : {"q", "k", "v"}) {
    std::string lines = kProjection;
    lines += operand == "v" ? "\n$ = Identity($t)" : rotary_lines(spelling.rotary);
    if (operand != "q") lines += cache_lines(spelling.cache) + head_lines(spelling.heads);
    text += filled(lines, {{"$", operand},
                           {"<H>", operand == "q" ? "16" : "4"},
                           {"<F>", operand == "q" ? "1024" : "256"}});
  }
  text += R"(
    queries = Reshape(q) shape=[1,<G>,-1,64]
    turned = Transpose(kheads) perm=[0,1,3,2]
    scores = MatMul(queries, turned)
    by_head = Reshape(scores) shape=[1,16,<T>,<K>]
    scaled = Mul(by_head, f32[]{0.125}))" +
          mask_line(spelling.mask) + R"(
    weights = Softmax(masked) axis=-1
    grouped = Reshape(weights) shape=[1,<G>,-1,<K>]
    weighed = MatMul(grouped, vheads)
    apart = Reshape(weighed) shape=[1,16,<T>,64]
    by_token = Transpose(apart) perm=[0,2,1,3]
    joined = Reshape(by_token) shape=[1,<T>,1024]
    projected = MatMul(joined, f32[1024,1024])
    attended = Add(x, projected)
    up = MatMul(attended, f32[1024,4096])
    active = Swish(up)
    down = MatMul(active, f32[4096,1024])
    y = Add(attended, down)
    output y
  )";
  return filled(text, {{"<T>", std::to_string(spelling.tokens)},
                       {"<P>", std::to_string(spelling.past)},
                       {"<K>", std::to_string(spelling.past + spelling.tokens)},
                       {"<G>", spelling.heads == Spelling::Heads::grouped ? "4" : "16"}});
}

std::vector<DecoderSpelling> decoder_spellings(int64_t tokens, int64_t past) {
  const DecoderSpelling plain{tokens, past};
  std::vector all{plain};
  const auto add = [&](auto part, int choices) {
    for (int choice = 1; choice < choices; ++choice)
      all.emplace_back(plain).*part = static_cast<std::decay_t<decltype(plain.*part)>>(choice);
  };
  add(&Spelling::cache, 6);
  add(&Spelling::heads, 5);
  add(&Spelling::rotary, 4);
  add(&Spelling::mask, 4);
  return all;
}

std::string small_model(const std::string& keys) {
  return fmt::format(R"({{"model_type": "llama", "vocab_size": 1000, "hidden_size": 256,
    "intermediate_size": 512, "num_hidden_layers": 4, "num_attention_heads": 8,
    "num_key_value_heads": 2{}{}}})",
                     keys.empty() ? "" : ", ", keys);
}

ReadOptions options_of(const std::string& words) {
  TypedOptions typed;
  for (const std::string_view word : split(words, ' ')) {
    const size_t equals = word.find('=');
    if (!word.empty()) typed.set(word.substr(0, equals), std::string(word.substr(equals + 1)));
  }
  return parse_read_options(typed);
}

Workload small_request(const std::string& words, const std::string& keys) {
  return parse_workload(small_model(keys), WorkloadFormat::model_config, "small.json",
                        options_of(words));
}

}  // namespace npusim
