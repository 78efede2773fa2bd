#include <flatbuffers/flexbuffers.h>

#include "formats/tflite_model.hpp"

namespace npusim {
namespace {

TEST(TfliteLayers, ConvolutionsTakeTheirWeightsInTheFilesOrder) {
  TfliteModel model;
  model.input("x", {1, 9, 12, 4});
  model.weights("grouped", {6, 3, 1, 2});
  model.weights("depthwise", {1, 3, 3, 12});
  model.op("a", "CONV_2D", "x grouped -",
           "Conv2D stride_h: 2, stride_w: 1, fused_activation_function: RELU6");
  model.op("y", "DEPTHWISE_CONV_2D", "a depthwise",
           "DepthwiseConv2D padding: VALID, stride_h: 1, stride_w: 1, dilation_w_factor: 2");
  const Workload workload = model.read();
  EXPECT_EQ(operators_in(workload), "Conv Clip Conv Transpose");
  EXPECT_EQ(output_shape(workload), (Shape{1, 3, 8, 12}));
  EXPECT_EQ(workload.macs(), 5 * 12 * 6 * 3 * 2 + 3 * 8 * 12 * 9);
}

TEST(TfliteLayers, VolumesAreConvolvedAndSpread) {
  TfliteModel model;
  model.input("x", {1, 4, 6, 8, 2});
  model.weights("w", {1, 3, 3, 2, 5});
  model.weights("v", {2, 2, 2, 7, 5});
  model.integers("size", {1, 8, 6, 8, 7});
  model.op("a", "CONV_3D", "x w", "Conv3D stride_d: 1, stride_h: 2, stride_w: 2");
  model.op("y", "CONV_3D_TRANSPOSE", "size v a", "Conv3D stride_d: 2, stride_h: 2, stride_w: 2");
  EXPECT_EQ(output_shape(model.read()), (Shape{1, 8, 6, 8, 7}));
  EXPECT_EQ(model.read().macs(), 4 * 3 * 4 * 5 * (9 * 2 + 8 * 7));
}

TEST(TfliteLayers, TransposedConvolutionsReachTheirStatedSize) {
  TfliteModel model = with_map(4, 6);
  model.weights("w", {5, 3, 3, 6});
  model.weights("v", {2, 2, 2, 5});
  model.weights("b", {2});
  model.integers("size", {1, 8, 7, 5});
  model.op("a", "TRANSPOSE_CONV", "size w m", "TransposeConv stride_h: 2, stride_w: 2");
  model.op("y", "Convolution2DTransposeBias", "a v b", "",
           "custom_options: " + TfliteModel::bytes_of({2, 2, 2}));
  EXPECT_EQ(output_shape(model.read()), (Shape{1, 16, 14, 2}));
  EXPECT_EQ(model.read().macs(), 16 * 6 * 3 + 16 * 6 * 9 * 5 + 56 * 5 * 4 * 2);
  ReadOptions options;
  options.input_shapes["x"] = {1, 6, 6, 3};
  EXPECT_THAT(model.problem(options),
              HasSubstr("'output_shape' 1x8x7x5 does not fit the input 1x6x6x6"));
}

TEST(TfliteLayers, ProductsKeepOrFlattenTheirLeadingAxes) {
  TfliteModel model;
  model.input("x", {2, 5, 8});
  model.weights("w", {6, 8});
  model.weights("b", {6});
  model.op("kept", "FULLY_CONNECTED", "x w b", "FullyConnected keep_num_dims: true");
  model.op("flat", "FULLY_CONNECTED", "x w b");
  model.op("y", "BATCH_MATMUL", "kept kept", "BatchMatMul adj_y: true");
  model.outputs("y flat");
  const Workload workload = model.read();
  EXPECT_EQ(output_shape(workload), (Shape{2, 5, 5}));
  EXPECT_EQ(output_shape(workload, 1), (Shape{10, 6}));
  EXPECT_EQ(workload.macs(), 2 * 10 * 6 * 8 + 2 * 5 * 5 * 6);
}

/// One operator on the map m of 1x6x6x8, and on constant lists named a, b and c.
struct OnAMap {
  std::string type;
  std::string inputs;
  std::string options;
  std::vector<Shape> lists;
  Shape result;
};

TEST(TfliteShapes, AxesAreTheFilesWhileChannelsAreHeldFirst) {
  const OnAMap cases[] = {{"MEAN", "m a", "", {{1, 2}}, {1, 8}},
                          {"SUM", "m a", "", {{1, 1}}, {1, 6, 8}},
                          {"REDUCE_MAX", "m a", "Reducer keep_dims: true", {{-1}}, {1, 6, 6, 1}},
                          {"ARG_MAX", "m a", "", {{3}}, {1, 6, 6}},
                          {"TOPK_V2", "m a", "", {{3}}, {1, 6, 6, 3}},
                          {"MAX_POOL_2D",
                           "m",
                           "Pool2D stride_h: 4, stride_w: 1, filter_height: 2, filter_width: 3",
                           {},
                           {1, 2, 6, 8}},
                          {"RESIZE_BILINEAR", "m a", "", {{9, 12}}, {1, 9, 12, 8}},
                          {"DEPTH_TO_SPACE", "m", "DepthToSpace block_size: 2", {}, {1, 12, 12, 2}},
                          {"SPACE_TO_DEPTH", "m", "SpaceToDepth block_size: 3", {}, {1, 2, 2, 72}},
                          {"CONCATENATION", "m m", "Concatenation axis: -2", {}, {1, 6, 12, 8}},
                          {"PACK", "m m m", "Pack axis: -1", {}, {1, 6, 6, 8, 3}},
                          {"MIRROR_PAD", "m a", "", {{0, 0, 1, 2, 0, 1, 4, 0}}, {1, 9, 7, 12}},
                          {"TILE", "m a", "", {{1, 2, 1, 3}}, {1, 12, 6, 24}},
                          {"TRANSPOSE", "m a", "", {{2, 0, 3, 1}}, {6, 1, 8, 6}},
                          {"RESHAPE", "m a", "", {{1, -1, 4}}, {1, 72, 4}},
                          {"RESHAPE", "m", "Reshape new_shape: [36, 2, 4]", {}, {36, 2, 4}},
                          {"SQUEEZE", "m", "", {}, {6, 6, 8}},
                          {"EXPAND_DIMS", "m a", "", {{-1}}, {1, 6, 6, 8, 1}},
                          {"BROADCAST_TO", "m a", "", {{2, 3, 6, 6, 8}}, {2, 3, 6, 6, 8}},
                          {"SLICE", "m a b", "", {{0, 1, 2, 3}, {1, 2, -1, 5}}, {1, 2, 4, 5}},
                          {"REVERSE_V2", "m a", "", {{1, 3}}, {1, 6, 6, 8}},
                          // m[:, 4::-2], m[..., -1], m[0, None, 1:-1] and m[:, 2:2+3].
                          {"STRIDED_SLICE",
                           "m a b c",
                           "StridedSlice begin_mask: 1, end_mask: 3",
                           {{0, 4}, {0, 0}, {1, -2}},
                           {1, 3, 6, 8}},
                          {"STRIDED_SLICE",
                           "m a b c",
                           "StridedSlice ellipsis_mask: 1, shrink_axis_mask: 2",
                           {{0, -1}, {0, 0}, {1, 1}},
                           {1, 6, 6}},
                          {"STRIDED_SLICE",
                           "m a b c",
                           "StridedSlice shrink_axis_mask: 1, new_axis_mask: 2",
                           {{0, 0, 1}, {1, 0, -1}, {1, 1, 1}},
                           {1, 4, 6, 8}},
                          {"STRIDED_SLICE",
                           "m a b c",
                           "StridedSlice offset: true",
                           {{0, 2}, {1, 3}, {1, 1}},
                           {1, 3, 6, 8}},
                          {"GATHER", "m a", "Gather axis: 3", {{0, 2, 4}}, {1, 6, 6, 3}},
                          {"GATHER_ND", "m a", "", {{0, 2}}, {6, 8}},
                          {"UNSORTED_SEGMENT_SUM", "m a b", "", {{0}, {3}}, {3, 6, 6, 8}},
                          {"SPACE_TO_BATCH_ND", "m a b", "", {{2, 3}, {1, 1, 0, 3}}, {6, 4, 3, 8}},
                          {"BATCH_TO_SPACE_ND", "m a b", "", {{1, 1}, {1, 1, 0, 3}}, {1, 4, 3, 8}},
                          {"MATRIX_DIAG", "m", "", {}, {1, 6, 6, 8, 8}},
                          {"BUCKETIZE", "m", "Bucketize boundaries: [1, 2]", {}, {1, 6, 6, 8}},
                          {"ATAN2", "m m", "", {}, {1, 6, 6, 8}},
                          {"WHERE", "m", "", {}, {288, 4}}};
  for (const OnAMap& one : cases) {
    SCOPED_TRACE(one.type + " " + one.options);
    TfliteModel model = with_map(6, 8);
    for (size_t i = 0; i < one.lists.size(); ++i)
      model.integers(std::string(1, "abc"[i]), one.lists[i]);
    model.op("y", one.type, one.inputs, one.options);
    EXPECT_EQ(output_shape(model.read()), one.result);
  }
}

TEST(TfliteShapes, AReshapeThatMovesDataMovesItOnce) {
  TfliteModel heads;
  heads.input("x", {1, 4, 6, 8});
  heads.integers("swap", {0, 2, 1, 3});
  heads.integers("tokens", {1, 6, 32});
  heads.op("swapped", "TRANSPOSE", "x swap");
  heads.op("y", "RESHAPE", "swapped tokens");
  EXPECT_EQ(operators_in(heads.read()), "Transpose Reshape");

  TfliteModel blocks = with_map(6, 8);
  blocks.integers("block", {2, 2});
  blocks.integers("none", {0, 0, 0, 0});
  blocks.weights("w", {1, 1, 1, 8});
  blocks.op("batched", "SPACE_TO_BATCH_ND", "m block none");
  blocks.op("y", "CONV_2D", "batched w", kPlainConvolution);
  EXPECT_EQ(operators_in(blocks.read()), "Conv Reshape Transpose Reshape Conv Reshape");
}

TEST(TfliteShapes, PartsFollowTheirSizes) {
  TfliteModel model = with_map(2, 8);
  model.integer("last", -1);
  model.integers("sizes", {1, -1});
  model.op("a b", "SPLIT", "last m");
  model.op("c d", "SPLIT_V", "b sizes last");
  model.op("e y", "UNPACK", "d", "Unpack axis: 1");
  model.outputs("a c y");
  const Workload workload = model.read();
  EXPECT_EQ(output_shape(workload, 0), (Shape{1, 2, 2, 4}));
  EXPECT_EQ(output_shape(workload, 1), (Shape{1, 2, 2, 1}));
  EXPECT_EQ(output_shape(workload, 2), (Shape{1, 2, 3}));
}

TEST(TfliteShapes, ArithmeticOnShapesIsFolded) {
  TfliteModel model = with_map(6, 8);
  model.integers("two", {2});
  model.integers("three", {3});
  model.integers("one", {1});
  model.integer("less", -4);
  model.integer("rest", -1);
  for (const char* name : {"ratio", "rows"}) model.tensor(name, {}, "type: INT32");
  model.tensor("shape", {4}, "type: INT32");
  model.op("shape", "SHAPE", "m");
  model.op("width", "STRIDED_SLICE", "shape two three one", "StridedSlice shrink_axis_mask: 1");
  model.op("ratio", "FLOOR_DIV", "width less");  // 6 / -4 rounds down to -2.
  model.op("rows", "NEG", "ratio");
  model.op("wanted", "PACK", "rows rest");
  model.op("y", "RESHAPE", "m wanted");
  EXPECT_EQ(output_shape(model.read()), (Shape{2, 144}));
}

TEST(TfliteLanguage, TablesCachesAndBatchedGathers) {
  TfliteModel model;
  model.input("tokens", {3}, "type: INT32");
  model.input("cache", {10, 8});
  model.input("place", {2}, "type: INT32");
  model.input("scores", {2, 5, 7, 4});
  model.input("picks", {2, 3}, "type: INT32");
  model.weights("table", {100, 8}, TfliteModel::kInt8);
  model.integers("size", {4, 6});
  model.op("rows", "EMBEDDING_LOOKUP", "tokens table");
  model.op("y", "DYNAMIC_UPDATE_SLICE", "cache rows place");
  EXPECT_EQ(operators_in(model.read()), "Gather Cast TensorScatter");
  model.op("window", "SLICE", "y place size");
  model.op("patched", "DYNAMIC_UPDATE_SLICE", "y window place");
  model.op("picked", "GATHER", "scores picks", "Gather axis: 2, batch_dims: 1");
  model.outputs("window patched picked");
  const Workload workload = model.read();
  EXPECT_EQ(output_shape(workload, 0), (Shape{4, 6}));
  EXPECT_EQ(output_shape(workload, 1), (Shape{10, 8}));
  EXPECT_EQ(output_shape(workload, 2), (Shape{2, 5, 3, 4}));
}

TEST(TfliteAudio, ASpectrumIsComplexUntilItsMagnitude) {
  TfliteModel model;
  model.input("x", {6, 1, 400});
  model.integers("lengths", {1, 512});
  model.integers("flat", {6, -1});
  model.tensor("spectrum", {6, 1, 257}, "type: COMPLEX64");
  model.tensor("rows", {6, 257}, "type: COMPLEX64");
  model.op("spectrum", "RFFT2D", "x lengths");
  model.op("rows", "RESHAPE", "spectrum flat");
  model.op("y", "COMPLEX_ABS", "rows");
  EXPECT_EQ(operators_in(model.read()), "Reshape DFT Reshape ReduceL2");
  EXPECT_EQ(output_shape(model.read()), (Shape{6, 257}));
  model.op("doubled", "ADD", "rows rows");
  model.outputs("doubled");
  EXPECT_THAT(model.problem(), HasSubstr("not supported on complex numbers"));
}

/// 2 samples of 5 steps of 3 features, 4 cells, and a state of `width`.
TfliteModel with_lstm_tensors(int64_t width) {
  TfliteModel model;
  model.input("x", {2, 5, 3});
  model.weights("w", {4, 3});
  model.weights("r", {4, width});
  model.weights("b", {4});
  model.weights("p", {width, 4});
  model.tensor("h", {2, width}, "is_variable: true");
  model.tensor("c", {2, 4}, "is_variable: true");
  return model;
}

TEST(TfliteRecurrent, APlainLstmIsOneLayer) {
  TfliteModel model = with_lstm_tensors(4);
  const std::string gates = " w w w w r r r r - - - b b b b - -";
  model.op("y", "UNIDIRECTIONAL_SEQUENCE_LSTM", "x" + gates + " h c");
  EXPECT_EQ(operators_in(model.read()), "LSTM Reshape");
  EXPECT_EQ(output_shape(model.read()), (Shape{2, 5, 4}));
  EXPECT_EQ(model.read().macs(), 10 * 16 * (3 + 4));
  model.op("both", "BIDIRECTIONAL_SEQUENCE_LSTM", "x" + gates + gates + " h c h c",
           "BidirectionalSequenceLSTM merge_outputs: true, time_major: false");
  model.outputs("both");
  EXPECT_EQ(output_shape(model.read()), (Shape{2, 5, 8}));
  EXPECT_EQ(model.read().macs(), 2 * 10 * 16 * (3 + 4));
}

TEST(TfliteRecurrent, CoupledGatesAndAProjectionAreCountedAsTheyAre) {
  TfliteModel model = with_lstm_tensors(2);
  model.op("y", "UNIDIRECTIONAL_SEQUENCE_LSTM", "x - w w w - r r r - b b - b b b p - h c - b b b");
  EXPECT_EQ(output_shape(model.read()), (Shape{2, 5, 2}));
  EXPECT_EQ(model.read().macs(), 10 * (12 * (3 + 2) + 4 * 2));
}

TEST(TfliteRecurrent, SimpleCellsAndSvdf) {
  TfliteModel model = with_lstm_tensors(4);
  model.op("y", "UNIDIRECTIONAL_SEQUENCE_RNN", "x w r b h");
  EXPECT_EQ(model.read().macs(), 10 * 4 * (3 + 4));
  model.input("frame", {2, 3});
  model.weights("both", {16, 7});
  model.weights("biases", {16});
  model.op("out cell joined sums", "LSTM", "frame h both biases c", "LSTM kernel_type: BASIC");
  model.outputs("out");
  EXPECT_EQ(model.read().macs(), 2 * 16 * 7);
  model.weights("in_time", {4, 9});
  model.tensor("memory", {2, 36}, "is_variable: true");
  model.op("filtered", "SVDF", "frame w in_time - memory", "SVDF rank: 2");
  model.outputs("filtered");
  EXPECT_EQ(output_shape(model.read()), (Shape{2, 2}));
  EXPECT_EQ(model.read().macs(), 2 * 4 * (3 + 9));
}

TEST(TfliteDetection, ResultsHaveTheRowsThatTheOptionsState) {
  flexbuffers::Builder options;
  options.Map([&] {
    options.Int("max_detections", 10);
    options.Int("max_classes_per_detection", 1);
    options.Int("num_classes", 20);
  });
  options.Finish();
  TfliteModel model;
  model.input("encoded", {1, 100, 4});
  model.input("scored", {1, 100, 21});
  model.weights("anchors", {100, 4});
  model.op("boxes classes scores count", "TFLite_Detection_PostProcess", "encoded scored anchors",
           "", fmt::format("custom_options: [{}]", fmt::join(options.GetBuffer(), ",")));
  model.input("corners", {50, 4});
  model.input("merit", {50});
  model.integer("most", 7);
  model.op("kept best valid", "NON_MAX_SUPPRESSION_V5", "corners merit most");
  model.outputs("boxes classes scores count kept valid");
  const Workload workload = model.read();
  EXPECT_THAT(
      mapped(sequence<size_t>(0, 6), [&](size_t i) { return output_shape(workload, i); }),
      ElementsAre(Shape{1, 10, 4}, Shape{1, 10}, Shape{1, 10}, Shape{1}, Shape{7}, Shape{}));
}

}  // namespace
}  // namespace npusim
