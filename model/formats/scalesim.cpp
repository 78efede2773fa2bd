#include "formats/scalesim.hpp"

#include <map>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/csv.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

struct Field {
  std::string_view title;
  std::vector<std::string_view> headings;  ///< As letters_and_digits leaves them.
};

// In the order in which SCALE-Sim reads them, after the name.
const std::vector<Field>& fields_of(bool gemm) {
  static const std::vector<Field> products{{"M", {"m"}}, {"N", {"n"}}, {"K", {"k"}}};
  static const std::vector<Field> convolutions{
      {"input height", {"ifmapheight", "inputheight", "ifmaph"}},
      {"input width", {"ifmapwidth", "inputwidth", "ifmapw"}},
      {"filter height", {"filterheight", "kernelheight", "filterh"}},
      {"filter width", {"filterwidth", "kernelwidth", "filterw"}},
      {"channels", {"channels", "channel", "numchannels", "inchannels"}},
      {"filters", {"numfilter", "numfilters", "filters", "outchannels"}},
      {"stride", {"strides", "stride"}}};
  return gemm ? products : convolutions;
}

struct Header {
  bool gemm = false;
  size_t name = 0;
  std::vector<size_t> sizes;  ///< The column of each field.
  std::optional<size_t> batch;
  std::optional<size_t> sparsity;
};

std::optional<size_t> find_column(const CsvRow& row,
                                  const std::vector<std::string_view>& headings) {
  for (size_t column = 0; column < row.cells.size(); ++column) {
    if (contains(headings, letters_and_digits(row.cells[column]))) return column;
  }
  return std::nullopt;
}

/// Columns are found by heading. SCALE-Sim reads by position and its files misspell headings, so a
/// row in which most fields stand at their usual place is read by position too.
std::optional<Header> as_header(const CsvRow& row, bool gemm) {
  const std::vector<Field>& fields = fields_of(gemm);
  Header header{
      gemm, 0, {}, find_column(row, {"batch", "batchsize"}), find_column(row, {"sparsity"})};
  size_t in_place = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (const auto column = find_column(row, fields[i].headings)) header.sizes.push_back(*column);
    in_place += contains(fields[i].headings, letters_and_digits(row.cell(i + 1))) ? 1 : 0;
  }
  if (header.sizes.size() < fields.size()) {
    if (2 * in_place <= fields.size()) return std::nullopt;
    header.sizes = sequence<size_t>(1, fields.size() + 1);
  }
  const size_t first = *std::min_element(header.sizes.begin(), header.sizes.end());
  header.name = find_column(row, {"layername", "layer", "name"})
                    .value_or(first == 0 ? row.cells.size() : first - 1);
  return header;
}

class TopologyReader {
 public:
  explicit TopologyReader(const ReadOptions& options) : options_(options) {
    draft_.workload.independent = true;
  }

  void read(const CsvRow& row) {
    for (const bool gemm : {false, true}) {
      if (const auto header = as_header(row, gemm)) {
        header_ = header;
        return;
      }
    }
    if (!header_) {
      if (std::count_if(row.cells.begin(), row.cells.end(), parse_integer) >= 3) fail_headless();
      return;
    }
    const auto has_size = [&](size_t column) { return !row.cell(column).empty(); };
    if (!any_of(header_->sizes, has_size)) {
      check_title(row);
      return;
    }
    if (letters_and_digits(row.cell(header_->name)) == "total") {
      draft_.add_notice(
          {"total-row",
           fmt::format("line {} is left out, as it is a total and not a layer", row.line)});
      return;
    }
    add_kernel(row);
  }

  Draft finish() && {
    if (!header_) fail_headless();
    if (draft_.graph().nodes().empty()) fail("there are no layers below the header");
    check_overrides(options_, {}, symbols_);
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
    std::string text = join(row.cells, " ");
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

  int64_t size_in(const CsvRow& row, size_t column, std::string_view title) {
    const std::string_view cell = trim(row.cell(column).substr(0, row.cell(column).find('#')));
    if (cell.empty()) fail("{} is missing", title);
    const auto bound = options_.dimensions.find(std::string(cell));
    if (bound != options_.dimensions.end()) {
      append_once(symbols_, bound->first);
      return bound->second;
    }
    // "1.024" is 1024 in much of the world, and 1.024 in the rest.
    const bool ambiguous = cell.size() > 4 && cell[cell.size() - 4] == '.';
    const auto value =
        parse_grouped_real(ends_with(cell, ",0") ? cell.substr(0, cell.size() - 2) : cell);
    if (!value && !is_digit(cell[0]) && letters_and_digits(cell) == lower(cell)) {
      fail("{} is the symbolic size {}; give it a value with --dim {}=N", title, quote(cell), cell);
    }
    if (!value || ambiguous || *value != std::floor(*value)) {
      fail("{} is {}, a malformed number; expected a whole number", title, quote(cell));
    }
    if (*value < 1) fail("{} is {}, but a size must be positive", title, cell);
    if (*value > 1e15) fail("{} is {}, past the limit for a size", title, quote(cell));
    return saturate(*value);
  }

  void add_kernel(const CsvRow& row) {
    const std::vector<Field>& fields = fields_of(header_->gemm);
    std::vector<int64_t> sizes;
    for (size_t i = 0; i < fields.size(); ++i) {
      // A misplaced comma leaves one cell empty and the next malformed, which says more.
      if (row.cell(header_->sizes[i]).empty() && i + 1 < fields.size() &&
          !row.cell(header_->sizes[i + 1]).empty()) {
        size_in(row, header_->sizes[i + 1], fields[i + 1].title);
      }
      sizes.push_back(size_in(row, header_->sizes[i], fields[i].title));
    }
    const bool batched = header_->batch && !row.cell(*header_->batch).empty();
    const int64_t batch = batched ? size_in(row, *header_->batch, "batch") : 1;
    const std::string_view last = row.cell(header_->sizes.back() + 1);
    if (header_->sparsity || (has_part(last, ":") && is_digit(last[0]))) {
      draft_.add_notice(
          {"column-ignored", "the sparsity column is ignored: every layer runs dense"});
    }
    std::string name(row.cell(header_->name));
    if (name.empty()) name = fmt::format("line{}", row.line);
    const TensorId result =
        header_->gemm ? add_product(name, batch, sizes) : add_convolution(name, batch, sizes);
    Graph& graph = draft_.graph();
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

  TensorId add_convolution(const std::string& name, int64_t batch,
                           const std::vector<int64_t>& sizes) {
    const int64_t channels = sizes[4];
    const int64_t filters = sizes[5];
    const int64_t stride = sizes[6];
    // SCALE-Sim rounds the output up, so its last window may reach past the input.
    std::vector<int64_t> pads(4, 0);
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t room = sizes[axis] - sizes[axis + 2];
      if (room < 0) {
        fail("the filter {}x{} is larger than the input {}x{}", sizes[2], sizes[3], sizes[0],
             sizes[1]);
      }
      pads[axis + 2] = round_up(room, stride) - room;
    }
    const bool depthwise = has_part(name, "DP");
    const Shape weights = depthwise ? Shape{checked_mul(channels, filters), 1, sizes[2], sizes[3]}
                                    : Shape{filters, channels, sizes[2], sizes[3]};
    Graph& graph = draft_.graph();
    const TensorId input =
        graph.add_input(name + ".input", {DataType::i8, {batch, channels, sizes[0], sizes[1]}});
    return graph.add(name, "Conv", {input, graph.add_constant({DataType::i8, weights})},
                     {{"strides", stride}, {"pads", pads}, {"group", depthwise ? channels : 1}});
  }

  const ReadOptions& options_;
  std::optional<Header> header_;
  std::vector<std::string> symbols_;
  Draft draft_;
};

}  // namespace

Draft read_scalesim(std::string_view text, const std::string& file, const ReadOptions& options) {
  TopologyReader reader(options);
  for (const CsvRow& row : parse_csv(text, file)) {
    at_place(line_of(file, row.line), [&] { reader.read(row); });
  }
  return at_place(file, [&] { return std::move(reader).finish(); });
}

}  // namespace npusim
