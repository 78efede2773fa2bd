#include <nlohmann/json.hpp>

#include "core/containers.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Value& value) {
  return std::visit(
      [](const auto& held) -> Json {
        if constexpr (std::is_same_v<std::decay_t<decltype(held)>, std::monostate>) {
          return nullptr;
        } else {
          return held;
        }
      },
      value);
}

void set(Json& object, std::string_view dotted_key, Json value) {
  Json* place = &object;
  for (const std::string_view part : split(dotted_key, '.')) place = &(*place)[std::string(part)];
  *place = std::move(value);
}

Json rows_of(const Table& table) {
  Json rows = Json::array();
  for (const auto& row : table.rows) {
    Json& entry = rows.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) set(entry, table.columns[i].key, json_of(row[i]));
  }
  return rows;
}

void add_table(Json& object, const Table& table) { set(object, table.key, rows_of(table)); }

Json object_of(const std::vector<Figure>& figures, const std::vector<Table>& tables) {
  Json object;
  for (const Figure& figure : figures) set(object, figure.field.key, json_of(figure.value));
  for (const Table& table : tables) add_table(object, table);
  return object;
}

std::string on_one_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string dumped(const Json& object) {
  return object.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_json(const std::vector<Figure>& figures, const std::vector<Table>& tables) {
  return dumped(object_of(figures, tables));
}

Table diagnostic_table(const std::vector<Diagnostic>& diagnostics) {
  Table table{"diagnostics",
              {{"kind", "Kind"},
               {"place", "Place"},
               {"operator", "", Style::hidden},
               {"message", "Message"},
               {"advice", "Advice"},
               {"severity", "Severity"}}};
  for (const Diagnostic& diagnostic : diagnostics) {
    table.add_row({{"kind", diagnostic.kind},
                   {"place", diagnostic.place()},
                   {"operator", diagnostic.operator_name},
                   {"message", diagnostic.message},
                   {"advice", diagnostic.advice},
                   {"severity", std::string(diagnostic.is_warning ? "warning" : "notice")}});
  }
  return table;
}

std::string with_diagnostics(const std::string& json, const std::vector<Diagnostic>& diagnostics) {
  Json object = Json::parse(json);
  add_table(object, diagnostic_table(diagnostics));
  return dumped(object);
}

std::string to_json_line(const std::vector<Diagnostic>& diagnostics) {
  return on_one_line(rows_of(diagnostic_table(diagnostics)));
}

std::optional<std::vector<Diagnostic>> diagnostics_in(const std::string& json_line) {
  const Json rows = Json::parse(json_line, nullptr, false);
  if (!rows.is_array()) return std::nullopt;
  try {
    return mapped(rows, [](const Json& row) {
      const auto text = [&](const char* key) { return row.at(key).get<std::string>(); };
      Diagnostic diagnostic{text("kind"), text("message"), text("operator"), text("advice")};
      diagnostic.is_warning = text("severity") == "warning";
      return text("place").empty() ? diagnostic : diagnostic.at(text("place"));
    });
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string to_json_rows(const Table& table) {
  Json rows = Json::array({mapped(table.columns, [](const Field& field) { return field.key; })});
  for (const auto& row : table.rows) rows.push_back(mapped(row, json_of));
  return on_one_line(rows);
}

std::string to_json(const Result& result, const Explanation& explanation) {
  Json object = object_of(result.all_figures(), result.tables);
  object["notes"] = result.notes;
  object["warnings"] = texts_of(warnings_among(result.diagnostics()));
  add_table(object, diagnostic_table(result.diagnostics()));
  add_table(object, result.layers);
  if (!result.operators.rows.empty()) add_table(object, result.operators);
  for (const Figure& fact : explanation.facts) set(object, fact.field.key, json_of(fact.value));
  if (!explanation.mappings.empty()) add_table(object, explanation.mapping_table());
  for (const ConfigEntry& entry : result.config) {
    object["config"][entry.key] = {{"value", json_of(entry.value)}, {"origin", entry.origin}};
  }
  return dumped(object);
}

std::string to_csv(const Result& result, bool by_operator) {
  Table table = by_operator ? result.operators : result.layers;
  for (const Figure& figure : result.all_figures()) {
    if (figure.field.key == "machine.accuracy") continue;
    if (std::holds_alternative<std::vector<std::string>>(figure.value)) continue;
    table.columns.push_back({"run." + figure.field.key, "", Style::hidden});
    for (auto& row : table.rows) row.push_back(figure.value);
  }
  return to_csv(table);
}

}  // namespace npusim
