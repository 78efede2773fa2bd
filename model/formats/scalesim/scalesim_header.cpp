#include "formats/scalesim/scalesim_header.hpp"

#include <array>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Field = TopologyField;

struct Spelling {
  std::string_view title;
  std::string_view headings;  ///< As letters_and_digits leaves them.
};

const Spelling& spelling_of(Field field) {
  // In the order of the enumeration.
  static constexpr std::array<Spelling, 17> spellings{
      {{"name", "layername layer name"},
       {"M", "m"},
       {"N", "n"},
       {"K", "k"},
       {"input height", "ifmapheight inputheight ifmaph"},
       {"input width", "ifmapwidth inputwidth ifmapw"},
       {"filter height", "filterheight kernelheight filterh"},
       {"filter width", "filterwidth kernelwidth filterw"},
       {"channels", "channels channel numchannels inchannels inputchannels"},
       {"filters", "numfilter numfilters filters outchannels outputchannels"},
       {"stride", "strides stride strideheight stridesheight strideh"},
       {"stride width", "stridewidth strideswidth stridew"},
       {"padding", "padding pad pads"},
       {"groups", "groups group"},
       {"dilation", "dilation dilations"},
       {"batch", "batch batchsize"},
       {"sparsity", "sparsity"}}};
  return spellings.at(static_cast<size_t>(field));
}

class HeaderReader {
 public:
  HeaderReader(const CsvRow& row, bool gemm)
      : row_(row), words_(mapped(row.cells, letters_and_digits)) {
    header_.gemm = gemm;
    header_.headings = row.cells;
    header_.required = gemm
                           ? std::vector{Field::m, Field::n, Field::k}
                           : std::vector{Field::height,       Field::width,    Field::filter_height,
                                         Field::filter_width, Field::channels, Field::filters,
                                         Field::stride};
  }

  std::optional<TopologyHeader> read() && {
    for (size_t i = 0; i < header_.required.size(); ++i) find(header_.required[i], i + 1);
    if (2 * header_.columns.size() <= header_.required.size()) return std::nullopt;
    for (const Field field : {Field::name, Field::batch, Field::sparsity}) find(field, 0);
    if (!header_.gemm) {
      for (const Field field :
           {Field::stride_width, Field::padding, Field::groups, Field::dilation})
        find(field, 0);
    }
    place_unknown_headings();
    place_names();
    name_the_rest();
    return std::move(header_);
  }

 private:
  bool is_free(size_t column) const {
    return !any_of(header_.columns, [&](const auto& entry) { return entry.second == column; });
  }

  /// SCALE-Sim's own files repeat a heading, so a match in the `usual` column wins.
  void find(Field field, size_t usual) {
    const std::vector<std::string_view> known = split(spelling_of(field).headings, ' ');
    for (size_t column = 0; column < words_.size(); ++column) {
      if (contains(known, words_[column]) && (column == usual || header_.columns.count(field) == 0))
        header_.columns[field] = column;
    }
  }

  /// SCALE-Sim reads by position, and its files misspell headings. That is safe to follow only
  /// while all known headings stand where it expects them.
  void place_unknown_headings() {
    const std::vector<Field>& required = header_.required;
    bool in_order = true;
    for (size_t i = 0; i < required.size(); ++i) {
      const auto found = header_.columns.find(required[i]);
      in_order =
          in_order && (found == header_.columns.end() ? is_free(i + 1) : found->second == i + 1);
    }
    for (size_t i = 0; i < required.size(); ++i) {
      if (header_.columns.count(required[i]) > 0) continue;
      const size_t column = in_order ? i + 1 : only_free_column(required[i]);
      header_.columns[required[i]] = column;
      header_.notices.push_back(
          {"column-guessed", fmt::format("column {}, headed {}, is read as the {}", column + 1,
                                         quote(row_.cell(column)), title_of(required[i]))});
    }
  }

  size_t only_free_column(Field missing) const {
    std::vector<size_t> free;
    for (size_t column = 0; column < words_.size(); ++column) {
      if (is_free(column) && !words_[column].empty()) free.push_back(column);
    }
    if (free.size() != 1 || header_.columns.count(Field::name) == 0)
      fail("no column is headed {}, and the columns are not in SCALE-Sim's order",
           quote(title_of(missing)));
    return free[0];
  }

  void place_names() {
    size_t first = words_.size();
    for (const Field field : header_.required) first = std::min(first, header_.columns.at(field));
    if (first > 0 && is_free(first - 1)) header_.columns.try_emplace(Field::name, first - 1);
  }

  void name_the_rest() {
    for (size_t column = 0; column < words_.size(); ++column) {
      if (!is_free(column) || row_.cells[column].empty()) continue;
      header_.notices.push_back(
          {"column-ignored", fmt::format("the column {} is ignored", quote(row_.cells[column]))});
    }
  }

  const CsvRow& row_;
  std::vector<std::string> words_;
  TopologyHeader header_;
};

}  // namespace

std::string_view title_of(TopologyField field) { return spelling_of(field).title; }

std::string_view TopologyHeader::cell(const CsvRow& row, TopologyField field) const {
  const auto found = columns.find(field);
  return found == columns.end() ? std::string_view() : row.cell(found->second);
}

std::optional<TopologyHeader> as_topology_header(const CsvRow& row) {
  // Rows of sizes are many, and none of them is a header.
  if (row.cells.size() < 3 || std::count_if(row.cells.begin(), row.cells.end(), parse_integer) >= 3)
    return std::nullopt;
  std::optional<TopologyHeader> header = HeaderReader(row, false).read();
  return header ? header : HeaderReader(row, true).read();
}

}  // namespace npusim
