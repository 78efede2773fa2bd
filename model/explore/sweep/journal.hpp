#pragma once

#include <functional>
#include <memory>

#include "explore/sweep/rows.hpp"

namespace npusim {

/// Calls `visit` with each row of a sweep's CSV and its line number, and gives the file's layout.
SweepLayout read_sweep_csv(const std::string& path,
                           const std::function<void(const SweepRow&, int64_t)>& visit);

/// A file of a sweep's finished rows, in the order in which they ended. Only their offsets are kept
/// in memory.
class Journal {
 public:
  /// Takes up the rows that `path` holds, without a last one that was cut short. Edited rows are
  /// left out, and with `restart` all are. Refuses rows of another sweep, and a file that is in
  /// use. With no path, nothing outlasts the process.
  Journal(std::string path, SweepLayout layout, std::string id, bool restart = false);

  const SweepLayout& layout() const { return layout_; }
  const std::vector<std::string>& keys() const { return layout_.keys; }
  const std::string& id() const { return id_; }
  /// Those of the whole grid, or in a search those that it has come to.
  int64_t points() const { return count_of(places_); }
  int64_t workloads() const { return grid_.workloads; }
  int64_t designs() const { return points() / workloads(); }
  int64_t designs_of_the_grid() const { return grid_.points / workloads(); }
  bool is_a_search() const { return grid_.is_a_search; }
  int64_t finished() const { return finished_; }
  bool has(int64_t point) const { return point < points() && places_[point].size > 0; }
  /// Drops a search's rows from this point on.
  void end_before(int64_t point);
  /// `line` must come from `to_line`.
  void add(int64_t point, const std::string& line);

  SweepRow row(int64_t point) const { return parse(line(point)); }
  /// In the order of the points.
  void for_each_line(const std::function<void(const std::string&)>& visit) const;
  void for_each_row(const std::function<void(const SweepRow&)>& visit) const;
  /// Deletes the file. Call this only once its rows are saved elsewhere.
  void remove() const;

 private:
  struct Place {
    int64_t offset = 0;
    int64_t size = 0;
  };

  SweepRow parse(std::string_view line) const;
  std::string line(int64_t point) const;
  [[noreturn]] void refuse_rows(bool of_another_release) const;
  void lock() const;
  void take_up_rows();
  void set_place(int64_t point, const Place& place);
  void append_text(const std::string& text);
  int descriptor() const { return fileno(file_.get()); }

  std::string path_;
  SweepLayout layout_;
  SweepColumns columns_;
  std::string id_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  SweepSize grid_;
  std::vector<Place> places_;
  int64_t finished_ = 0;
  int64_t size_ = 0;
};

/// Whether a point crashed or timed out. That may be the host's fault, so a resumed sweep tries it
/// again.
bool is_worth_retrying(const SweepRow& row);

/// Warns, unless `lines` is empty, that these rows of a file are not as a sweep wrote them.
void warn_of_edited_rows(const std::string& path, const std::vector<int64_t>& lines,
                         std::string_view consequence);

/// Joins shards. Refuses one of another sweep, and names the points that are missing.
Journal merge_shards(const std::vector<std::string>& paths);

}  // namespace npusim
