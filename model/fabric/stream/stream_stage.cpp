#include "fabric/stream/stream_stage.hpp"

#include <fmt/format.h>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "fabric/now.hpp"

namespace npusim {

StreamStage::StreamStage(const sc_core::sc_module_name& name, int64_t rows, int64_t depth)
    : sc_module(name), rows_(rows), depth_(depth) {}

void StreamStage::read_from(StreamStage& source, const RowWindow& window, int64_t capacity) {
  const int64_t rows = source.rows_;
  read_from(source,
            Dependence{[window, rows](int64_t row) { return window.needed(row, rows); },
                       [window, rows](int64_t row) { return window.released_before(row, rows); }},
            capacity);
}

void StreamStage::read_from(StreamStage& source, Dependence dependence, int64_t capacity) {
  const int64_t first_needed = dependence.needed(0);
  inputs_.push_back({&source, source.outputs_.size(), std::move(dependence), first_needed});
  source.outputs_.push_back({this, inputs_.size() - 1, capacity});
}

void StreamStage::start(int64_t frames) {
  total_ = frames * rows_;
  advance();
}

bool StreamStage::may_start() const {
  return started_ < total_ && started_ - finished_ < depth_ &&
         all_of(inputs_, [](const Input& in) { return in.source->finished_ >= in.needed; }) &&
         !any_of(outputs_, [&](const Output& output) { return is_full(output); }) &&
         accepts_a_row();
}

void StreamStage::advance() {
  while (may_start()) {
    const bool was_idle = !busy();
    begin_row(started_ / rows_, started_ % rows_);
    ++started_;
    for (Input& input : inputs_) {
      const int64_t source_rows = input.source->rows_;
      input.needed = started_ / rows_ * source_rows + input.dependence.needed(started_ % rows_);
    }
    if (was_idle && on_resume) on_resume();
  }
}

void StreamStage::finish_row() {
  ++finished_;
  const int64_t frame = finished_ / rows_;
  const int64_t row = finished_ % rows_;
  if (row == 0) frame_ends_.push_back(time_now());
  for (const Input& input : inputs_) {
    StreamStage& source = *input.source;
    source.outputs_[input.output].released =
        frame * source.rows_ + input.dependence.released_before(row);
    source.advance();
  }
  for (const Output& output : outputs_) output.reader->advance();
  advance();
  if (on_progress) on_progress();
  if (row == 0 && on_frame) on_frame();
}

std::vector<StreamStage*> StreamStage::neighbours() const {
  std::vector<StreamStage*> all = mapped(inputs_, [](const Input& input) { return input.source; });
  for (const Output& output : outputs_) all.push_back(output.reader);
  return all;
}

bool StreamStage::starves_a_reader() const {
  return any_of(outputs_, [&](const Output& output) {
    const StreamStage& reader = *output.reader;
    return !reader.busy() && !reader.done() && finished_ < reader.inputs_[output.input].needed;
  });
}

bool StreamStage::holds_up_a_source() const {
  return any_of(inputs_, [](const Input& input) {
    const StreamStage& source = *input.source;
    return source.done() || (!source.busy() && source.is_full(source.outputs_[input.output]));
  });
}

std::string StreamStage::describe_wait() const {
  std::string text = fmt::format("{} has done {} of {} rows", name(), finished_, total_);
  for (const Input& input : inputs_) {
    if (input.source->finished_ < input.needed)
      text += fmt::format(", waits for {}", input.source->name());
  }
  for (const Output& output : outputs_) {
    if (is_full(output)) text += fmt::format(", has no room towards {}", output.reader->name());
  }
  return text;
}

std::string describe_waits(const std::vector<StreamStage*>& stages) {
  std::string text;
  for (const StreamStage* stage : stages) {
    if (!stage->done()) text += "\n  " + stage->describe_wait();
  }
  return text;
}

sc_core::sc_time frame_interval(const std::vector<StreamStage*>& stages,
                                const StreamStage& bottleneck, int64_t first, int64_t last) {
  sc_core::sc_time longest;
  for (const StreamStage* stage : stages) {
    if (stage->has_readers() && stage != &bottleneck) continue;
    longest = std::max(longest, stage->frame_ends().at(last) - stage->frame_ends().at(first));
  }
  return longest / real(last - first);
}

}  // namespace npusim
