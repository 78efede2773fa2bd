// LinearAttention(query, key, value, state, decay, beta), as in ONNX's opset 27. The first three
// are [batch, tokens, heads x size]. Any of the others may be absent, and then takes no place.
#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/shape_rules.hpp"

namespace npusim {
namespace {

/// The last size of an input that has a row for each token.
int64_t width_for_each_token(const Signature& node, size_t input, std::string_view name) {
  const Shape& query = node.shape(0);
  const Shape& shape = node.shape(input);
  if (shape.size() != 3 || shape[0] != query[0] || shape[1] != query[1])
    fail("its {} is {}, but must be batch x tokens x width, as its query {} is", name,
         to_text(shape), to_text(query));
  return shape[2];
}

int64_t whole_parts(int64_t width, int64_t part, std::string_view name) {
  if (part < 1 || width % part != 0)
    fail("its {} is {} wide, which {} does not divide", name, width, part);
  return width / part;
}

}  // namespace

Scan scan_of(const Signature& node) {
  rules::require_rank(node, 0, 3);
  Scan scan{node.shape(0)[0], node.shape(0)[1], node.attributes.integer("kv_num_heads")};
  scan.query_heads = node.attributes.integer("q_num_heads");
  scan.key_size = whole_parts(width_for_each_token(node, 0, "query"), scan.query_heads, "query");
  scan.key_heads = whole_parts(width_for_each_token(node, 1, "key"), scan.key_size, "key");
  scan.value_size = whole_parts(width_for_each_token(node, 2, "value"), scan.heads, "value");
  if (scan.heads % scan.key_heads != 0 ||
      (scan.heads % scan.query_heads != 0 && scan.query_heads % scan.heads != 0))
    fail("{} heads of queries and {} of keys cannot be shared evenly among {} of values",
         scan.query_heads, scan.key_heads, scan.heads);

  const auto rule =
      node.attributes.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const bool decays = rule == "gated_delta" || rule == "gated";
  scan.corrects = rule == "gated_delta" || rule == "delta";
  scan.has_state = node.inputs.size() > 3 && node.rank(3) == 4;
  const Shape state{scan.batch, scan.heads, scan.key_size, scan.value_size};
  if (scan.has_state && node.shape(3) != state)
    fail("its state is {}, but must be {}", to_text(node.shape(3)), to_text(state));
  size_t next = scan.has_state ? 4 : 3;
  if (node.inputs.size() != next + (decays ? 1 : 0) + (scan.corrects ? 1 : 0))
    fail("the update rule {} takes {} decay and {} beta", rule, decays ? "a" : "no",
         scan.corrects ? "a" : "no");
  if (decays) {
    scan.decays = whole_parts(width_for_each_token(node, next++, "decay"), scan.heads, "decay");
    if (scan.decays != 1 && scan.decays != scan.key_size)
      fail("its decay must have one value for each head, or {}", scan.key_size);
  }
  const int64_t betas = scan.corrects ? width_for_each_token(node, next, "beta") : 1;
  if (betas != 1 && betas != scan.heads) fail("its beta must have one value, or one for each head");
  return scan;
}

rules::Types rules::linear_attention(const Signature& node) {
  const Scan scan = scan_of(node);
  const int64_t width = product(Shape{scan.heads, scan.queries_of_a_head(), scan.value_size});
  return {{node.inputs[0]->data, {scan.batch, scan.tokens, width}},
          {node.inputs[scan.has_state ? 3 : 0]->data,
           {scan.batch, scan.heads, scan.key_size, scan.value_size}}};
}

}  // namespace npusim
