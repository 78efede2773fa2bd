#pragma once

#include <functional>
#include <systemc>
#include <vector>

#include "planning/row_window.hpp"

namespace npusim {

/// One stage of a pipeline. It starts a row when its inputs have arrived and every reader's buffer
/// has room, so back-pressure needs no other signal. A subclass says how long a row takes.
class StreamStage : public sc_core::sc_module {
 public:
  /// For each row of a stage: how many of the source's rows must have arrived before it starts, and
  /// how many of them are no longer needed by then.
  struct Dependence {
    std::function<int64_t(int64_t)> needed;
    std::function<int64_t(int64_t)> released_before;
  };

  /// Connects a buffer of `capacity` of the source's rows.
  void read_from(StreamStage& source, const RowWindow& window, int64_t capacity);
  void read_from(StreamStage& source, Dependence dependence, int64_t capacity);
  void start(int64_t frames);
  /// Drops the last `frames` frames. Every connected stage must do the same, and none may have
  /// begun the frame that becomes its last.
  virtual void skip(int64_t frames) { total_ -= frames * rows_; }
  int64_t frames_not_begun() const { return (total_ - started_) / rows_; }

  /// The stages that this one reads from or writes to.
  std::vector<StreamStage*> neighbours() const;
  bool has_readers() const { return !outputs_.empty(); }
  bool busy() const { return started_ > finished_; }
  bool done() const { return total_ > 0 && finished_ == total_; }
  /// An idle reader lacks this stage's rows.
  bool starves_a_reader() const;
  /// A source is idle, with no room left in its buffer to this stage or with nothing more to send.
  bool holds_up_a_source() const;
  /// When each frame's last row was done.
  const std::vector<sc_core::sc_time>& frame_ends() const { return frame_ends_; }
  /// What it waits for, to explain a deadlock.
  std::string describe_wait() const;

  /// Called after each row, once the neighbours have reacted.
  std::function<void()> on_progress;
  /// Called after `on_progress`, where the row was a frame's last.
  std::function<void()> on_frame;
  /// Called when a row starts after a pause.
  std::function<void()> on_resume;

 protected:
  /// Up to `depth` rows may be under way at once.
  StreamStage(const sc_core::sc_module_name& name, int64_t rows, int64_t depth);

  int64_t rows() const { return rows_; }
  bool in_last_frame() const { return finished_ + rows_ >= total_; }
  /// Must lead to one later call of `finish_row`. Rows finish in order.
  virtual void begin_row(int64_t frame, int64_t row) = 0;
  void finish_row();
  /// Starts every row that can start.
  void advance();
  /// Lets a subclass delay the next row. The subclass must call `advance` when the delay ends.
  virtual bool accepts_a_row() const { return true; }

 private:
  struct Input {
    StreamStage* source;
    size_t output;  ///< Its place among the source's outputs.
    Dependence dependence;
    int64_t needed;  ///< By the next row, counted over all frames.
  };
  struct Output {
    StreamStage* reader;
    size_t input;
    int64_t capacity;
    int64_t released = 0;
  };

  bool may_start() const;
  bool is_full(const Output& output) const { return started_ - output.released >= output.capacity; }

  int64_t rows_;
  int64_t depth_;
  int64_t total_ = 0;
  int64_t started_ = 0;
  int64_t finished_ = 0;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<sc_core::sc_time> frame_ends_;
};

/// One line for each stage that is not done.
std::string describe_waits(const std::vector<StreamStage*>& stages);

/// The mean time between frames, from `first` to `last`, at the slowest of the outputs and the
/// `bottleneck`. Outputs alone can run ahead of the steady rate while a full buffer empties.
sc_core::sc_time frame_interval(const std::vector<StreamStage*>& stages,
                                const StreamStage& bottleneck, int64_t first, int64_t last);

}  // namespace npusim
