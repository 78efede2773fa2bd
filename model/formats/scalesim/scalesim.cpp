#include "formats/scalesim/scalesim.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/scalesim/scalesim_header.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Field = TopologyField;

class TopologyReader {
 public:
  explicit TopologyReader(const ReadOptions& options) : options_(options) {
    draft_.workload.independent = true;
  }

  void read(const CsvRow& row) {
    // SCALE-Sim skips the first line whatever it holds, so a header may be a comment.
    if (auto header = row.is_comment && header_ ? std::nullopt : as_topology_header(row)) {
      header_ = std::move(header);
      for (const Diagnostic& notice : header_->notices) note(notice.kind, row, notice.message);
    } else if (row.is_comment) {
      if (row.holds_a_number() || (header_ && row.cells.size() > header_->required.size()))
        left_out_["a comment"].push_back(row.line);
    } else if (!header_) {
      if (std::count_if(row.cells.begin(), row.cells.end(), parse_integer) >= 3) fail_headless();
      if (any_of(join(row.cells, ""), is_digit)) left_out_["a title"].push_back(row.line);
    } else if (all_of(header_->required, [&](Field field) { return cell(row, field).empty(); })) {
      check_title(row);
      left_out_["a title"].push_back(row.line);
    } else if (names_a_total(cell(row, Field::name)) || names_a_total(row.cell(0))) {
      left_out_["a total"].push_back(row.line);
    } else {
      add_kernel(row);
    }
  }

  Draft finish() && {
    if (!header_) fail_headless();
    if (draft_.graph().nodes().empty()) fail("there are no layers below the header");
    check_overrides(options_, {}, symbols_);
    for (const auto& [reason, lines] : left_out_) {
      draft_.add_notice({reason == "a total" ? "total-row" : "row-left-out",
                         fmt::format("{} left out, as {} and not a layer", lines_text(lines),
                                     (lines.size() == 1 ? "it is " : "each is ") + reason)});
    }
    if (!with_notes_.empty())
      draft_.add_notice(
          {"cell-ignored", lines_text(with_notes_) + " read without a cell that has no heading"});
    return std::move(draft_);
  }

 private:
  [[noreturn]] static void fail_headless() {
    fail(
        "expected a SCALE-Sim header: 'Layer name, IFMAP Height, IFMAP Width, Filter Height, "
        "Filter Width, Channels, Num Filter, Strides' or 'Layer, M, N, K'");
  }

  /// A layer typed with another separator must not pass for a section's title.
  static void check_title(const CsvRow& row) {
    std::string text = join(row.cells, " ").substr(0, limits::kLineBytes);
    std::replace_if(
        text.begin(), text.end(),
        [](char c) {
          return has_part(",;|\t", {&c, 1});
        },
        ' ');
    const auto words = split(text, ' ');
    if (std::count_if(words.begin(), words.end(), parse_integer) >= 3) {
      fail("this row's sizes are not in the header's columns; does it use another separator?");
    }
  }

  static std::string lines_text(std::vector<int64_t> lines) {
    constexpr size_t most_listed = 20;
    const size_t count = lines.size();
    lines.resize(std::min(count, most_listed));
    return fmt::format("line{} {}{} {}", count > 1 ? "s" : "", fmt::join(lines, ", "),
                       count > most_listed ? fmt::format(" and {} more", count - most_listed) : "",
                       count > 1 ? "are" : "is");
  }

  void note(const std::string& kind, const CsvRow& row, const std::string& message) {
    constexpr size_t most_notices = 100;
    if (draft_.workload.notices.size() < most_notices)
      draft_.add_notice({kind, fmt::format("line {}: {}", row.line, message)});
  }

  /// A field's cell, without any trailing # comment. A name keeps its #.
  std::string_view cell(const CsvRow& row, Field field) const {
    const std::string_view text = header_->cell(row, field);
    return field == Field::name ? text : trim(text.substr(0, text.find('#')));
  }

  bool has_heading(size_t column) const {
    return any_of(header_->columns, [&](const auto& entry) { return entry.second == column; }) ||
           (column < header_->headings.size() && !header_->headings[column].empty());
  }

  /// A number right after the last column may mean that the cells before it have shifted.
  void check_cells_without_heading(const CsvRow& row) {
    const auto shifted = [&](size_t column) {
      return row.may_end_a_number(column) && column > first_size_column();
    };
    const std::vector<size_t> columns = sequence<size_t>(first_size_column(), row.cells.size());
    for (const size_t column : columns) {
      const std::string& text = row.cells[column];
      if (has_part(text, "#") && (starts_with(text, "#") || is_digit(text[0]))) break;
      if (text.empty() || has_heading(column)) continue;
      if (has_part(text, ":") && is_digit(text[0])) return;
      if (row.number(column) && !row.cells[column - 1].empty() &&
          (any_of(columns, shifted) || row.separator != ','))
        fail(
            "{} stands in column {}, which has no heading; is there a separator inside a number, "
            "as in 1,024?",
            quote(text), column + 1);
      return with_notes_.push_back(row.line);
    }
    for (const size_t column : columns) {
      if (shifted(column) && row.cells[column][0] == '0')
        return note("number-cut", row,
                    fmt::format("'{},{}' is read as two numbers", row.cells[column - 1],
                                row.cells[column]));
    }
  }

  size_t first_size_column() const {
    const auto columns =
        mapped(header_->required, [&](Field field) { return header_->columns.at(field); });
    return *std::min_element(columns.begin(), columns.end());
  }

  /// SCALE-Sim's own files may have it after the last heading.
  Sparsity sparsity_in(const CsvRow& row) const {
    std::string_view text = cell(row, Field::sparsity);
    for (size_t column = first_size_column(); text.empty() && column < row.cells.size(); ++column) {
      const std::string& own = row.cells[column];
      if (starts_with(own, "#")) break;
      if (!has_heading(column) && has_part(own, ":") && is_digit(own[0]))
        text = trim(std::string_view(own).substr(0, own.find('#')));
      if (has_part(own, "#")) break;
    }
    return text.empty() ? Sparsity() : at_place("sparsity", [&] { return parse_sparsity(text); });
  }

  int64_t size_or(const CsvRow& row, Field field, int64_t fallback) {
    return cell(row, field).empty() ? fallback : size_in(row, field);
  }

  int64_t size_in(const CsvRow& row, Field field) {
    const std::string_view title = title_of(field);
    const std::string_view cell = this->cell(row, field);
    if (cell.empty()) fail("{} is missing", title);
    const auto bound = options_.dimensions.find(std::string(cell));
    if (bound != options_.dimensions.end()) {
      if (bound->second == 0) fail("--dim: the size {} cannot be 0", quote(cell));
      append_once(symbols_, bound->first);
      return bound->second;
    }
    // "1.024" is 1024 in much of the world, and 1.024 in the rest.
    const bool ambiguous = cell.size() > 4 && cell[cell.size() - 4] == '.';
    const auto value = parse_grouped_real(
        ends_with(cell, ",0") && field != Field::padding ? cell.substr(0, cell.size() - 2) : cell);
    if (!value && !is_digit(cell[0]) && letters_and_digits(cell) == lower(cell)) {
      fail("{} is the symbolic size {}; give it a value with --dim {}=N", title, quote(cell), cell);
    }
    if (!value || ambiguous || *value != std::floor(*value)) {
      fail("{} is {}, a malformed number; expected a whole number", title, quote(cell));
    }
    if (*value < (field == Field::padding ? 0 : 1))
      fail("{} is {}, but a size must be positive", title, cell);
    if (*value > 1e15) fail("{} is {}, past the limit for a size", title, quote(cell));
    return saturate(*value);
  }

  void add_kernel(const CsvRow& row) {
    const std::vector<Field>& fields = header_->required;
    std::vector<int64_t> sizes;
    for (size_t i = 0; i < fields.size(); ++i) {
      // A misplaced comma empties one cell and garbles the next. Report the next, as it says more.
      if (cell(row, fields[i]).empty() && i + 1 < fields.size()) size_or(row, fields[i + 1], 0);
      sizes.push_back(size_in(row, fields[i]));
    }
    check_cells_without_heading(row);
    const int64_t batch = size_or(row, Field::batch, 1);
    std::string name(cell(row, Field::name));
    if (name.empty()) name = fmt::format("line{}", row.line);
    const TensorId result =
        header_->gemm ? add_product(name, batch, sizes) : add_convolution(row, name, batch, sizes);
    Graph& graph = draft_.graph();
    graph.set_coding(graph.tensor(result).producer, {kUsualScaleBits, sparsity_in(row)});
    graph.add_output(graph.producer(result)->name, result);
  }

  TensorId add_product(const std::string& name, int64_t batch, const std::vector<int64_t>& sizes) {
    Graph& graph = draft_.graph();
    const int64_t m = sizes[0];
    const int64_t n = sizes[1];
    const int64_t k = sizes[2];
    const TensorId input = graph.add_input(name + ".input", {DataType::i8, {batch, m, k}});
    return graph.add(name, "MatMul", {input, graph.add_constant({DataType::i8, {k, n}})});
  }

  /// The padding before and after one axis.
  std::pair<int64_t, int64_t> padding_of(const CsvRow& row, int64_t length, int64_t window,
                                         int64_t stride) {
    const std::string stated = lower(cell(row, Field::padding));
    if (stated == "valid") return {0, 0};
    if (stated == "same") {
      const int64_t both =
          std::max<int64_t>(round_up(length, stride) - stride + window - length, 0);
      return {both / 2, both - both / 2};
    }
    if (!stated.empty()) return {size_in(row, Field::padding), size_in(row, Field::padding)};
    // SCALE-Sim rounds the output up, so its last window may reach past the input.
    const int64_t room = std::max<int64_t>(length - window, 0);
    return {0, round_up(room, stride) - room};
  }

  TensorId add_convolution(const CsvRow& row, const std::string& name, int64_t batch,
                           const std::vector<int64_t>& sizes) {
    const int64_t channels = sizes[4];
    const int64_t filters = sizes[5];
    const std::vector<int64_t> strides{sizes[6], size_or(row, Field::stride_width, sizes[6])};
    const int64_t dilation = size_or(row, Field::dilation, 1);
    std::vector<int64_t> pads(4, 0);
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t window = checked_mul(sizes[axis + 2] - 1, dilation) + 1;
      std::tie(pads[axis], pads[axis + 2]) = padding_of(row, sizes[axis], window, strides[axis]);
      if (sizes[axis] + pads[axis] + pads[axis + 2] < window)
        fail("the filter {}x{} is larger than the input {}x{}", sizes[2], sizes[3], sizes[0],
             sizes[1]);
    }
    const bool depthwise = has_part(name, "DP") && (cell(row, Field::groups).empty() ||
                                                    filters % size_in(row, Field::groups) != 0);
    const int64_t groups = size_or(row, Field::groups, depthwise ? channels : 1);
    const int64_t outputs = depthwise ? checked_mul(channels, filters) : filters;
    if (channels % groups != 0 || outputs % groups != 0)
      fail("{} groups do not divide {} channels and {} filters", groups, channels, outputs);
    Attributes attributes{{"strides", strides[0]}, {"pads", pads}, {"group", groups}};
    if (strides[1] != strides[0]) attributes.set({"strides", strides});
    if (dilation > 1) attributes.set({"dilations", dilation});
    Graph& graph = draft_.graph();
    const TensorId input =
        graph.add_input(name + ".input", {DataType::i8, {batch, channels, sizes[0], sizes[1]}});
    const TensorId weights =
        graph.add_constant({DataType::i8, {outputs, channels / groups, sizes[2], sizes[3]}});
    return graph.add(name, "Conv", {input, weights}, attributes);
  }

  const ReadOptions& options_;
  std::optional<TopologyHeader> header_;
  std::map<std::string, std::vector<int64_t>> left_out_;  ///< Lines, by what they are taken for.
  std::vector<int64_t> with_notes_;
  std::vector<std::string> symbols_;
  Draft draft_;
};

}  // namespace

Draft read_scalesim(std::string_view text, const std::string& file, const ReadOptions& options) {
  TopologyReader reader(options);
  for_each_csv_row(text, file, [&](const CsvRow& row) { reader.read(row); });
  return at_place(file, [&] { return std::move(reader).finish(); });
}

}  // namespace npusim
