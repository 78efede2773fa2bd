#include "results/html/page.hpp"

#include <nlohmann/json.hpp>
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "results/table_halves.hpp"

namespace npusim {

/// Embedded by the build.
extern const char* const kChartLibrary;
extern const char* const kPageScript;
extern const char* const kPageStyle;

namespace {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text))
    safe += has_part("&<>\"'", std::string_view(&c, 1)) ? fmt::format("&#{};", static_cast<int>(c))
                                                        : std::string(1, c);
  return safe;
}

nlohmann::json json_of(const Chart::Axis& axis) {
  return {{"title", printable(axis.title)},
          {"logarithmic", axis.logarithmic},
          {"end", axis.end},
          {"ticks",
           mapped(axis.ticks,
                  [](const auto& tick) {
                    return nlohmann::json{{"value", tick.first}, {"text", printable(tick.second)}};
                  })},
          {"categories", mapped(axis.categories, printable)}};
}

nlohmann::json json_of(const Chart::Series& series) {
  constexpr std::array marks{"points", "named", "line",   "area", "guide",
                             "band",   "bars",  "stacks", "spans"};
  return {{"name", printable(series.name)},
          {"ribbon", mapped(series.ribbon,
                            [](const auto& at) {
                              return nlohmann::json{{"x", at.first},
                                                    {"low", at.second.low},
                                                    {"high", at.second.high}};
                            })},
          {"mark", marks.at(static_cast<size_t>(series.mark))},
          {"points", mapped(series.points, [&](const Chart::Point& p) {
             nlohmann::json point{{"x", p.x}, {"y", p.y}, {"label", printable(p.label)}};
             if (series.mark == Chart::Series::Mark::spans) point["until"] = p.until;
             return point;
           })}};
}

std::string cell_of(const Value& value, Style style, double largest) {
  const std::optional<double> number = number_in(value);
  const std::string text = page_text(value, style);
  if (!number) {
    constexpr size_t longest_on_a_line = 24;
    const char* const kind = text.size() > longest_on_a_line ? R"( class="long")"
                             : style != Style::text          ? R"( class="number")"
                                                             : "";
    return fmt::format("<td{}>{}</td>", kind, escaped(text));
  }
  const std::string shade =
      largest > 0
          ? fmt::format(R"x( style="background:rgba(42,120,214,{:.2f})")x", 0.6 * *number / largest)
          : "";
  return fmt::format(R"(<td data-value="{}"{}>{}</td>)", *number, shade, escaped(text));
}

}  // namespace

std::string page_text(const Value& value, Style style) {
  const double factor = 1 + number_in(value).value_or(0);
  if (style != Style::signed_percent || !(factor >= 10)) return to_text(value, style);
  return to_text(factor, Style::count) + " times";
}

void Page::add_heading(const std::string& text) {
  body_ += fmt::format("<h2>{}</h2>\n", escaped(text));
}

void Page::add_warning(const std::string& text) {
  body_ += fmt::format("<p class=\"warning\">Warning: {}.</p>\n", escaped(text));
}

void Page::add_diagnostics(const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.is_warning) {
      add_warning(diagnostic.text());
    } else {
      add_text("Note: " + diagnostic.text() + '.');
    }
  }
}

void Page::add_cards(const std::vector<Card>& cards) {
  body_ += "<ol>\n";
  for (const Card& card : cards)
    body_ += fmt::format("<li><b>{}</b><span>{}</span><small>{}</small></li>\n",
                         escaped(card.headline), escaped(card.title), escaped(card.detail));
  body_ += "</ol>\n";
}

void Page::add_text(const std::string& text) { body_ += fmt::format("<p>{}</p>\n", escaped(text)); }

void Page::add_figures(const std::vector<Figure>& figures) {
  std::vector<const Figure*> sentences;
  body_ += "<dl>\n";
  for (const auto& figure : figures) {
    if (figure.field.style == Style::hidden) continue;
    if (figure.field.style == Style::text) {
      sentences.push_back(&figure);
    } else {
      body_ += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", escaped(figure.field.title),
                           escaped(to_text(figure.value, figure.field.style)));
    }
  }
  body_ += "</dl>\n";
  for (const Figure* figure : sentences)
    add_text(figure->field.title + ": " + to_text(figure->value, Style::text));
}

void Page::add_chart(const Chart& chart) {
  const nlohmann::json data{{"x", json_of(chart.x)},
                            {"y", json_of(chart.y)},
                            {"wide", chart.is_wide},
                            {"series", mapped(chart.series, [](const Chart::Series& series) {
                               return json_of(series);
                             })}};
  body_ += fmt::format(
      R"(<figure{2}><figcaption>{0}</figcaption><div><canvas role="img" aria-label="{0}" data-chart="{1}"></canvas></div></figure>)"
      "\n",
      escaped(chart.title),
      escaped(data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)),
      chart.is_wide ? R"( class="wide")" : "");
}

void Page::add_table(const std::string& title, const Table& table, bool shaded) {
  if (table.rows.empty()) return;
  if (!table.folds_at.empty()) {
    const auto halves = halves_of(table);
    add_table(title, halves[0], shaded);
    return add_table(title + ", further columns", halves[1], shaded);
  }
  double largest = 0;
  for (const auto& row : table.rows) {
    for (const Value& value : row)
      largest = shaded ? std::max(largest, number_in(value).value_or(0)) : 0;
  }
  body_ += fmt::format("<section><h2>{}</h2><div><table><thead><tr>", escaped(title));
  for (const Field& field : table.columns) {
    if (field.style != Style::hidden)
      body_ +=
          fmt::format("<th{}><button>{}</button></th>",
                      field.style == Style::text ? "" : R"( class="number")", escaped(field.title));
  }
  body_ += "</tr></thead><tbody>\n";
  for (const auto& row : table.rows) {
    body_ += "<tr>";
    for (size_t i = 0; i < row.size(); ++i) {
      if (table.columns[i].style != Style::hidden)
        body_ += cell_of(row[i], table.columns[i].style, largest);
    }
    body_ += "</tr>\n";
  }
  body_ += "</tbody></table></div></section>\n";
}

std::string Page::html() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="gpnpu-sim {0}"><title>{1}</title><style>{2}</style></head>
<body><main><h1>{1}</h1>
{3}</main>
<script>{4}</script>
<script>{5}</script></body></html>
)",
                     version(), escaped(title_), kPageStyle, body_, kChartLibrary, kPageScript);
}

}  // namespace npusim
