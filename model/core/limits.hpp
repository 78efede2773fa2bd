#pragma once

#include "core/quantities.hpp"

/// Input past these limits is refused. docs/formats.md lists them for users.
namespace npusim::limits {

constexpr int64_t kTextFileBytes = 64 * kMiB;
constexpr int64_t kConfigFileBytes = 256 * kKiB;
/// Far beyond any machine's parameters.
constexpr int64_t kConfigKeys = 1000;
constexpr int64_t kModelConfigBytes = 4 * kMiB;
constexpr int64_t kOnnxFileBytes = 64 * kGiB;
/// What is left of an ONNX file without its weights.
constexpr int64_t kOnnxStructureBytes = 256 * kMiB;
/// The memory that an ONNX file without its weights takes once it is parsed.
constexpr int64_t kOnnxParsedBytes = 768 * kMiB;
constexpr int64_t kTfliteFileBytes = 64 * kGiB;
/// The tensors, operators, buffers and options of a TFLite file together.
constexpr int64_t kTfliteTables = 4'000'000;
/// Longer options of a custom operator are not looked at.
constexpr int64_t kTfliteOptionBytes = 4 * kKiB;
/// Non-blank rows of a CSV or lines of a report, the cells of one row, and the bytes of one line.
constexpr int64_t kRows = 400'000;
constexpr int64_t kCells = 4096;
constexpr int64_t kLineBytes = 64 * kKiB;
/// Cells of a whole CSV, empty ones included.
constexpr int64_t kAllCells = 8'000'000;
/// An address trace, and the bursts that a run writes to one.
constexpr int64_t kAddressTraceBytes = kGiB;
constexpr int64_t kTracedBursts = 30'000'000;
constexpr int64_t kOperators = 200'000;
/// Iterations of one ONNX Loop or Scan, or TFLite WHILE.
constexpr int64_t kTurns = 100'000;
/// Inputs or outputs of one operator.
constexpr int64_t kOperands = 4096;
/// Inputs and outputs of all operators of a trace or a TFLite file together.
constexpr int64_t kAllOperands = 2'000'000;
constexpr int64_t kRank = 12;
constexpr int64_t kTensorElements = int64_t{1} << 40;
/// Constants with more elements keep only their shape.
constexpr int64_t kFoldedElements = 65'536;
/// Depth of ONNX functions and branches, TFLite subgraphs, YAML, JSON and config inheritance.
constexpr int64_t kNesting = 16;
constexpr int64_t kBatch = 65'536;
/// The count of a `repeat` in a trace.
constexpr int64_t kRepetitions = 100'000;
constexpr int64_t kGroupSize = 1'048'576;
/// Applies separately to a language model's prompt and to the tokens that it generates.
constexpr int64_t kTokens = 1'048'576;
/// Of one request to a model.
constexpr int64_t kImages = 1024;
/// Streams of a scenario, and the jobs that arrive within its horizon.
constexpr int64_t kStreams = 256;
constexpr int64_t kScenarioJobs = 100'000;
/// The points that a sweep runs, and those of a grid that it searches.
constexpr int64_t kSweepPoints = 1'000'000;
constexpr int64_t kSearchedPoints = 1'000'000'000'000'000'000;
/// Transfers and instruction blocks in one run.
constexpr int64_t kEvents = 200'000'000;

}  // namespace npusim::limits
