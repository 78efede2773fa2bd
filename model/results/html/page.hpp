#pragma once

#include "core/diagnostic.hpp"
#include "results/result.hpp"

namespace npusim {

struct Chart {
  struct Point {
    double x = 0;
    double y = 0;
    std::string label = "";
    double until = 0;  ///< Where a span ends. It begins at x, in the category y.
  };
  struct Series {
    /// Bars and stacks are as long as x, in the category y: bars side by side, and stacks end to
    /// end. A band shades the values between its two points: of y, or of x where y has categories.
    enum class Mark { points, named_points, line, area, guide, band, bars, stacks, spans };

    std::string name;
    Mark mark = Mark::points;
    std::vector<Point> points = {};
    /// Around a line: the range of y to shade at some x, in rising order of x.
    std::vector<std::pair<double, Interval>> ribbon = {};
  };
  struct Axis {
    std::string title;
    bool logarithmic = false;
    /// If not empty, a coordinate on this axis is an index into these names.
    std::vector<std::string> categories = {};
    /// If not empty, the axis runs from the first tick to the last, and has no other labels.
    std::vector<std::pair<double, std::string>> ticks = {};
    double end =
        0;  ///< Where an x axis ends, or 0 to fit the data. Wide charts with one end line up.
  };

  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series = {};
  bool is_wide = false;  ///< The chart takes the page's full width.
};

/// As `to_text`, but a rise to ten times or more is a factor, as in "227 times".
std::string page_text(const Value& value, Style style);

/// One HTML file that needs no network. All text that it is given stays text.
class Page {
 public:
  explicit Page(std::string title) : title_(std::move(title)) {}

  void add_heading(const std::string& text);
  void add_text(const std::string& text);
  /// `text` has no full stop.
  void add_warning(const std::string& text);
  void add_diagnostics(const std::vector<Diagnostic>& diagnostics);
  /// A few findings that the reader should see first.
  struct Card {
    std::string headline;
    std::string title;
    std::string detail;
  };
  void add_cards(const std::vector<Card>& cards);
  /// Shows figures in large type, side by side. Hidden ones are left out.
  void add_figures(const std::vector<Figure>& figures);
  /// Charts that are added one after another stand side by side.
  void add_chart(const Chart& chart);
  /// The reader can sort the table by any column. `shaded` colours the numbers by size, as a heat
  /// map.
  void add_table(const std::string& title, const Table& table, bool shaded = false);

  std::string html() const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace npusim
