#include "formats/builder/random_numbers.hpp"

#include "core/errors.hpp"

namespace npusim {

TensorId random_numbers(Builder& builder, const std::string& name, std::string_view distribution,
                        const TensorType& type) {
  const TensorId seed = builder.constant({type.data, {}}, {0});
  return builder.emit(name, distribution, {seed}, {{"shape", type.shape}});
}

/// A draw's class is the number of cumulative probabilities that lie below a uniform number.
TensorId random_classes(Builder& builder, const std::string& name, TensorId logits, int64_t samples,
                        DataType data) {
  const TensorType type = builder.type(logits);
  if (type.rank() != 2) fail("its input must be a matrix, not {}", to_text(type.shape));
  if (samples < 1) fail("it must draw at least 1 sample, not {}", samples);
  const SourceNode source{name, "", 0, {}, 1, {}};
  Parts add(builder, source);
  const TensorId sums = add("CumSum", {add("Softmax", {logits})}, {{"axis", 1}});
  const TensorId draws = random_numbers(builder, name + "/RandomUniform", "RandomUniform",
                                        {type.data, {type.shape[0], samples, 1}});
  const TensorId below = add("Less", {add.reshape(sums, {type.shape[0], 1, -1}), draws});
  return builder.emit(name, "ReduceSum", {add.cast(below, data)},
                      {{"axes", 2}, {"keepdims", int64_t{0}}});
}

}  // namespace npusim
