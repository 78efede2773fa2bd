#include "explore/sweep/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "core/errors.hpp"
#include "core/log.hpp"
#include "explore/workers.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {

SweepLayout read_sweep_csv(const std::string& path,
                           const std::function<void(const SweepRow&, int64_t)>& visit) {
  constexpr int64_t limit = kGiB;
  std::string text = read_text_file(path, limit);
  // An interruption can cut a journal's last row short.
  if (extension_of(path) == ".partial") text.erase(text.rfind('\n') + 1);
  std::optional<SweepColumns> columns;
  for_each_line(text, [&](std::string_view line, int64_t number) {
    constexpr int64_t most_titles = 100;
    if (!columns && number > most_titles) return;
    at_place(line_of(path, number), [&] {
      if (!columns) {
        columns = SweepColumns::of_header(line);
      } else if (const std::optional<SweepRow> row = columns->parse(line)) {
        visit(*row, number);
      }
    });
  });
  if (!columns)
    fail_at(path, "no line has the columns of a sweep's CSV, such as status, fps, point and sweep");
  return columns->layout();
}

void warn_of_edited_rows(const std::string& path, const std::vector<int64_t>& lines,
                         std::string_view consequence) {
  if (lines.empty()) return;
  const std::string rows = lines.size() == 1
                               ? "this row was"
                               : fmt::format("this row and {} more were", lines.size() - 1);
  log_warnings({Diagnostic{
      "edited-row",
      fmt::format("{} changed after the sweep wrote it, by hand or by a spreadsheet; {}", rows,
                  consequence)}
                    .at(line_of(path, lines[0]))});
}

bool is_worth_retrying(const SweepRow& row) {
  return row.failure == kCrashed || row.failure == kTimedOut;
}

Journal::Journal(std::string path, SweepLayout layout, std::string id, bool restart)
    : path_(std::move(path)),
      layout_(std::move(layout)),
      columns_(SweepColumns::of_header(sweep_header(layout_)).value()),
      id_(std::move(id)),
      file_(path_.empty() ? std::tmpfile() : std::fopen(path_.c_str(), "a+e"), std::fclose),
      grid_(size_in(id_)),
      places_(grid_.is_a_search ? 0 : grid_.points) {
  if (!file_)
    fail_at(path_.empty() ? "a temporary file" : path_, "cannot write: {}", std::strerror(errno));
  if (!path_.empty()) {
    lock();
    if (!restart) take_up_rows();
    if (ftruncate(descriptor(), size_) != 0)
      fail_at(path_, "cannot write: {}", std::strerror(errno));
  }
  if (size_ == 0) append_text(sweep_header(layout_));
}

void Journal::refuse_rows(bool of_another_release) const {
  fail_at(path_, "it holds rows from {}; add --restart to drop them, or name another --csv",
          of_another_release ? "another version of gpnpu-sim, whose figures may differ. It is a "
                               "plain CSV, and is left as it is"
                             : "other inputs");
}

void Journal::lock() const {
  // Workers do not inherit this kind of lock, so it ends with this process.
  struct flock whole {};
  whole.l_type = F_WRLCK;
  if (fcntl(descriptor(), F_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES))
    fail_at(path_, "another sweep is writing this file");
}

void Journal::take_up_rows() {
  std::ifstream in(path_, std::ios::binary);
  std::vector<int64_t> edited;
  int64_t number = 0;
  for (std::string saved; std::getline(in, saved) && !in.eof(); size_ += count_of(saved) + 1) {
    const std::string line = with_plain_spacing(saved + '\n');
    if (++number > 1 && trim(line).empty()) continue;
    if (number == 1) {
      const std::optional<SweepColumns> columns = SweepColumns::of_header(line);
      if (line != sweep_header(layout_))
        refuse_rows(columns && line != sweep_header(columns->layout()));
      continue;
    }
    const SweepRow row = at_place(line_of(path_, number), [&] { return parse(line); });
    if (row.sweep != id_) refuse_rows(row.release != version());
    if (row.check != check_of(row)) {
      edited.push_back(number);
      continue;
    }
    if (is_worth_retrying(row)) continue;
    set_place(row.point, {size_, count_of(saved) + 1});
  }
  // Closing any descriptor of a file drops the process's lock on it.
  in.close();
  lock();
  warn_of_edited_rows(path_, edited, "such points run again");
}

void Journal::append_text(const std::string& text) {
  for (size_t done = 0; done < text.size();) {
    const ssize_t written = write(descriptor(), text.data() + done, text.size() - done);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0 && path_.empty())
      fail("cannot write a temporary file: {}", std::strerror(errno));
    if (written <= 0) {
      fail_at(path_,
              "cannot write: {}. It holds {} of {} points, and the same command goes on from there",
              std::strerror(errno), finished_, points());
    }
    done += written;
  }
  size_ += count_of(text);
}

void Journal::add(int64_t point, const std::string& line) {
  append_text(line);
  set_place(point, {size_ - count_of(line), count_of(line)});
}

void Journal::set_place(int64_t point, const Place& place) {
  finished_ += has(point) ? 0 : 1;
  if (point >= points()) places_.resize(round_up(point + 1, workloads()));
  places_[point] = place;
}

void Journal::end_before(int64_t point) {
  for (; points() > point; places_.pop_back()) finished_ -= has(points() - 1) ? 1 : 0;
}

SweepRow Journal::parse(std::string_view line) const {
  std::optional<SweepRow> row = columns_.parse(line);
  if (!row) fail("expected a row of a sweep");
  return std::move(*row);
}

std::string Journal::line(int64_t point) const {
  const Place& place = places_[point];
  std::string text(place.size, '\0');
  if (pread(descriptor(), text.data(), text.size(), place.offset) != place.size)
    fail_at(path_, "cannot read it back");
  return text;
}

void Journal::for_each_line(const std::function<void(const std::string&)>& visit) const {
  for_each_row([&](const SweepRow& row) { visit(to_line(row)); });
}

void Journal::for_each_row(const std::function<void(const SweepRow&)>& visit) const {
  for (int64_t point = 0; point < points(); ++point) {
    if (has(point)) visit(row(point));
  }
}

void Journal::remove() const {
  if (!path_.empty()) std::remove(path_.c_str());
}

Journal merge_shards(const std::vector<std::string>& paths) {
  std::optional<Journal> journal;
  std::string first;
  for (const std::string& path : paths) {
    const SweepLayout layout = read_sweep_csv(path, [](const SweepRow&, int64_t) {});
    std::vector<int64_t> edited;
    read_sweep_csv(path, [&](const SweepRow& row, int64_t line) {
      if ((!row.check.empty() || !row.release.empty()) && row.check != check_of(row))
        edited.push_back(line);
      if (!journal) {
        journal.emplace("", layout, row.sweep);
        first = path;
      }
      if (row.sweep != journal->id() || !(layout == journal->layout()))
        fail("this is a foreign shard: it is from other inputs than {}", first);
      if (journal->has(row.point)) fail("point {} is there twice", row.point);
      journal->add(row.point, to_line(row));
    });
    warn_of_edited_rows(path, edited, "the figures are used as they stand");
  }
  if (!journal) fail_at(paths[0], "no shard has a row");
  constexpr size_t most_listed = 6;
  std::vector<int64_t> missing;
  for (int64_t point = 0; point < journal->points() && missing.size() < most_listed; ++point) {
    if (!journal->has(point)) missing.push_back(point);
  }
  if (missing.empty()) return std::move(*journal);
  if (journal->is_a_search())
    fail_at(first, "this search's rows have gaps, at point {}; run its command again to fill them",
            fmt::join(missing, ", "));
  fail(
      "a shard is missing: {} of {} points are in none of these files, starting with {}. Shard I/N "
      "has the points I - 1, I - 1 + N and so on",
      journal->points() - journal->finished(), journal->points(), fmt::join(missing, ", "));
}

}  // namespace npusim
