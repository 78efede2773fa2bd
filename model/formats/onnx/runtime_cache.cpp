#include "formats/onnx/runtime_cache.hpp"

#include "core/errors.hpp"

namespace npusim {

Cache extended(Builder& builder, const SourceNode& node, size_t past_input, TensorId fresh,
               const CacheUse& use) {
  if (!node.has(past_input)) return {fresh, fresh};
  HeadParts add(builder, node);
  TensorId past = node.input(past_input);
  const TensorType stored = builder.type(past);
  Shape wanted = add.shape(fresh);
  const int64_t added = tokens_of(wanted);
  const int64_t held = tokens_of(add.shape(past, count_of(wanted), "past"));
  wanted[wanted.size() - 2] = held;
  if (stored.shape != wanted)
    fail("its 'past' is {}, but must be {}", to_text(stored.shape), to_text(wanted));
  if (!is_float(stored.data)) fresh = add.cast(fresh, stored.data);

  if (use.position != kAbsent) {
    if (use.total > held) fail("its cache has room for {} tokens, not {}", held, *use.total);
    const TensorId present = add("TensorScatter", {past, fresh, use.position}, {{"axis", -2}});
    return {present, add.slice(present, -2, 0, use.total.value_or(held))};
  }
  const int64_t kept = use.total ? std::min(*use.total - added, held) : held;
  TensorId all = fresh;
  if (kept > 0) {
    past = add.slice(past, -2, 0, kept);
    all = added == 0 ? past : add("Concat", {past, fresh}, {{"axis", -2}});
  }
  return {use.slides ? add.slice(all, -2, kept + added - held, kept + added) : all, all};
}

TensorId over_valid_keys(HeadParts& add, TensorId mask, const Cache& keys) {
  const Shape shape = add.shape(mask);
  if (shape.empty() || shape.back() != tokens_of(add.shape(keys.present))) return mask;
  return add.slice(mask, -1, 0, tokens_of(add.shape(keys.valid)));
}

}  // namespace npusim
