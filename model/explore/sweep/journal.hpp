#pragma once

#include <functional>
#include <memory>

#include "explore/sweep/rows.hpp"

namespace npusim {

/// Calls `visit` with each row of a sweep's CSV, and gives its layout. Messages name the line.
SweepLayout read_sweep_csv(const std::string& path,
                           const std::function<void(const SweepRow&)>& visit);

/// Finished rows in a file, in the order in which they came. Only their places are kept in memory.
class Journal {
 public:
  /// Takes up the rows that `path` holds, without a last one that was cut short. Refuses rows of
  /// another sweep, and a file that is in use. With no path, nothing outlasts the process.
  Journal(std::string path, SweepLayout layout, std::string id);

  const SweepLayout& layout() const { return layout_; }
  const std::vector<std::string>& keys() const { return layout_.keys; }
  const std::string& id() const { return id_; }
  int64_t points() const { return count_of(places_); }
  int64_t workloads() const { return workloads_; }
  int64_t finished() const { return finished_; }
  bool has(int64_t point) const { return places_[point].size > 0; }
  /// One line of `to_line`.
  void add(int64_t point, const std::string& line);
  void keep_only(const std::function<bool(int64_t)>& wanted);
  SweepRow row(int64_t point) const { return parse(line(point)); }
  /// In the order of the points.
  void for_each_line(const std::function<void(const std::string&)>& visit) const;
  void for_each_row(const std::function<void(const SweepRow&)>& visit) const;
  /// Once its rows are safe elsewhere.
  void remove() const;

 private:
  struct Place {
    int64_t offset = 0;
    int64_t size = 0;
  };

  SweepRow parse(std::string_view line) const;
  std::string line(int64_t point) const;
  [[noreturn]] void refuse_rows(bool of_another_release) const;
  void take_up_rows();
  void append_text(const std::string& text);
  int descriptor() const { return fileno(file_.get()); }

  std::string path_;
  SweepLayout layout_;
  SweepColumns columns_;
  std::string id_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  std::vector<Place> places_;
  int64_t workloads_;
  int64_t finished_ = 0;
  int64_t size_ = 0;
};

/// Whether a row says more about the machine that it ran on than about its point, so that a
/// resumed sweep tries it again.
bool is_worth_retrying(const SweepRow& row);

/// Joins shards. Refuses one of another sweep, and names the points that are missing.
Journal merge_shards(const std::vector<std::string>& paths);

}  // namespace npusim
