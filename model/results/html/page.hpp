#pragma once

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
    enum class Mark { points, line, steps, area, guide, bars, spans };

    std::string name;
    Mark mark = Mark::points;
    std::vector<Point> points =
        {};  ///< Bars take their length from x, and their name from the label.
  };
  struct Axis {
    std::string title;
    bool logarithmic = false;
    std::vector<std::string> categories =
        {};          ///< Where there are any, coordinates are positions in them.
    double end = 0;  ///< Of a chart of spans.
  };

  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series = {};
  bool is_wide = false;  ///< It has its row to itself.
};

/// One HTML file that needs no network. All text that it is given stays text.
class Page {
 public:
  explicit Page(std::string title) : title_(std::move(title)) {}

  void add_text(const std::string& text);
  /// Large, side by side. Hidden ones are left out.
  void add_figures(const std::vector<Figure>& figures);
  /// Those that follow each other share rows.
  void add_chart(const Chart& chart);
  /// It can be sorted by each column. `shaded` colours the numbers by their size, as a heat map.
  void add_table(const std::string& title, const Table& table, bool shaded = false);

  std::string html() const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace npusim
