// Box suppression. Each form pads its results to a fixed number of rows, as EfficientNMS does.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/tflite/call.hpp"

namespace npusim::tflite {
namespace {

struct Kept {
  TensorId count;
  TensorId boxes;
  TensorId scores;
  TensorId labels;
};

Kept suppress(Call& call, TensorId boxes, TensorId scores, int64_t rows) {
  const Tensors results = call.builder.emit(call.name, "EfficientNMS", {boxes, scores},
                                            {{"max_output_boxes", rows}}, 4);
  return {results[0], results[1], results[2], results[3]};
}

Converter suppression_of_one_class(bool gives_scores) {
  return [=](Call& call) {
    const int64_t boxes = call.shape(0, 2)[0];
    const int64_t rows = call.integer(2, "max_output_size");
    const TensorId corners = call.view(call.operand(0), {1, boxes, 4});
    const Kept kept = suppress(call, corners, call.view(call.operand(1), {1, boxes, 1}), rows);
    HeldList results{call.plain(call.view(kept.labels, {rows}))};
    if (gives_scores) results.push_back(call.plain(call.view(kept.scores, {rows})));
    results.push_back(call.plain(call.view(kept.count, {})));
    return results;
  };
}

/// An anchor scales and moves a box's centre, and scales the exponential of its size.
TensorId decode_boxes(Call& call) {
  const Held& anchors = call.input(2);
  const TensorId anchor_size = call.sliced(anchors, 1, 2, 4).id;
  const TensorId encoded = call.in_file_order(call.sliced(call.input(0), 2, 0, 4));
  const Tensors halves = call.parts("Split", {encoded}, {{"axis", 2}, {"split", Shape{2, 2}}}, 2);
  const TensorId moved = call.part("Mul", {halves[0], anchor_size});
  const TensorId centre = call.part("Add", {moved, call.sliced(anchors, 1, 0, 2).id});
  const TensorId reach = call.part("Mul", {call.part("Exp", {halves[1]}), anchor_size});
  return call.part("Concat", {call.part("Sub", {centre, reach}), call.part("Add", {centre, reach})},
                   {{"axis", 2}});
}

HeldList detection_postprocess(Call& call) {
  const Attributes options = call.custom_attributes();
  const Shape scored = call.shape(1, 3);
  if (call.shape(0, 3)[2] < 4 || call.shape(2) != Shape{scored[1], 4})
    fail("the boxes {} do not fit the anchors {}", to_text(call.shape(0)), to_text(call.shape(2)));
  const int64_t classes = options.integer("num_classes");
  if (classes < 1 || classes > scored[2])
    fail("{} classes do not fit the scores {}", classes, to_text(scored));
  const int64_t rows =
      checked_mul(options.integer("max_detections"), options.integer("max_classes_per_detection"));
  // Scores may have extra leading columns for the background, which are dropped.
  TensorId scores =
      call.in_file_order(call.sliced(call.input(1), 2, scored[2] - classes, scored[2]));
  // The fast form suppresses once, by each box's best class.
  if (!options.flag("use_regular_nms") && classes > 1)
    scores = call.part("ReduceMax", {scores}, {{"axes", 2}});
  const Kept kept = suppress(call, decode_boxes(call), scores, rows);
  return {call.plain(kept.boxes), call.plain(kept.labels), call.plain(kept.scores),
          call.plain(call.view(kept.count, {scored[0]}))};
}

}  // namespace

void add_detection(Converters& table) {
  table["NON_MAX_SUPPRESSION_V4"] = suppression_of_one_class(false);
  table["NON_MAX_SUPPRESSION_V5"] = suppression_of_one_class(true);
  table["TFLite_Detection_PostProcess"] = detection_postprocess;
}

}  // namespace npusim::tflite
