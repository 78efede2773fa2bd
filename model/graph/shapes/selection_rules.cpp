// Operators whose result has a size that depends on the data. It is taken at an upper bound.
#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/shape_rules.hpp"

namespace npusim {
namespace {

int64_t at_least_one(const Signature& node, std::string_view name, int64_t fallback) {
  const int64_t value = node.attributes.integer(name, fallback);
  if (value < 1) fail("'{}' must be at least 1", name);
  return value;
}

}  // namespace

Suppression suppression_of(const Signature& node) {
  const bool classes_last = node.op.name == "EfficientNMS";
  const Shape& boxes = node.shape(0);
  const Shape& scores = node.shape(1);
  const bool has_ranks =
      boxes.size() >= 3 && boxes.back() == 4 &&
      (scores.size() == 3 || (classes_last && scores.size() == 4 && scores[3] == 1));
  if (!has_ranks || scores[0] != boxes[0] || scores[classes_last ? 1 : 2] != boxes[1]) {
    fail("the scores {} do not fit the boxes {}", to_text(scores), to_text(boxes));
  }
  Suppression sizes;
  sizes.images = boxes[0];
  sizes.boxes = boxes[1];
  sizes.classes = scores[classes_last ? 2 : 1];
  const int64_t per_class =
      std::min(sizes.boxes, at_least_one(node, "max_output_boxes_per_class", sizes.boxes));
  sizes.most_kept = sizes.classes * per_class;
  if (classes_last)
    sizes.most_kept = std::min(sizes.most_kept, at_least_one(node, "max_output_boxes", 0));
  sizes.kept = std::min(sizes.most_kept, at_least_one(node, "bound", kUsualBoxBound));
  return sizes;
}

namespace rules {

Types non_zero(const Signature& node) {
  const int64_t elements = node.inputs[0]->elements();
  return {{DataType::i64,
           {std::max<int64_t>(node.rank(0), 1),
            std::min(elements, at_least_one(node, "bound", elements))}}};
}

Types suppression(const Signature& node) {
  const Suppression sizes = suppression_of(node);
  if (node.op.name == "NonMaxSuppression") return {{DataType::i64, {sizes.images * sizes.kept, 3}}};
  const int64_t rows = node.attributes.integer("max_output_boxes");
  const DataType data = node.inputs[0]->data;
  return {{DataType::i32, {sizes.images, 1}},
          {data, {sizes.images, rows, 4}},
          {data, {sizes.images, rows}},
          {DataType::i32, {sizes.images, rows}}};
}

}  // namespace rules
}  // namespace npusim
