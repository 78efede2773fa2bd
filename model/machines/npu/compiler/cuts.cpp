#include "machines/npu/compiler/cuts.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"

namespace npusim::npu {
namespace {

constexpr int64_t kImagePixelBytes = 4;
constexpr size_t kMostPieces = 1'000'000;

/// Outputs along one axis, and how many inputs are read for them.
struct Stretch {
  Range outputs;
  int64_t inputs;
};

/// Each stretch but the last reads all `room` inputs, as NVDLA's compiler has it.
std::vector<Stretch> stretches_of(const WindowAxis& axis, int64_t room) {
  std::vector<Stretch> stretches;
  for (int64_t done = 0; done < axis.output; done += stretches.back().outputs.count) {
    if (stretches.size() > kMostPieces)
      cannot_run("", "a layer needs over a million pieces", "use a larger buffer");
    const int64_t start =
        std::clamp<int64_t>(done * axis.stride - axis.pad_before, 0, axis.input - 1);
    if (axis.input - start <= room) {
      stretches.push_back({{done, axis.output - done}, axis.input - start});
    } else {
      const int64_t reached = (start + room + axis.pad_before - axis.extent()) / axis.stride + 1;
      stretches.push_back({{done, std::min(reached, axis.output) - done}, room});
    }
  }
  return stretches;
}

/// A convolution with only some of its channels, in the buffer.
class Fit {
 public:
  Fit(const Convolution& layer, Range channels, const Parameters& chip)
      : layer_(layer), chip_(chip), depth_(channels.count) {
    work_.is_of_an_image = layer.is_of_an_image;
    work_.is_depthwise = layer.is_depthwise;
    work_.kernels = layer.is_depthwise ? channels : Range{0, layer.kernels};
    work_.channels = layer.is_depthwise ? Range{0, 1} : channels;
    work_.is_partial = work_.channels.first + work_.channels.count < layer.channels;
    const int64_t kernel_bytes =
        checked_mul(taps(), layer.is_of_an_image ? kImagePixelBytes : work_.channels.count);
    weights_ = round_up(checked_mul(kernel_bytes, work_.kernels.count), chip.channels);
    work_.group_bytes = kernel_bytes * std::min(chip.kernels, work_.kernels.count);
    work_.steps = steps();
    work_.stalls = stalls();
    divide_banks();
  }

  bool is_possible() const { return columns_ > 0; }

  void add_pieces(std::vector<Piece>& pieces) const {
    const size_t before = pieces.size();
    const bool holds_all_weights = weights_ <= work_.weight_banks * chip_.bank_bytes();
    for (const Stretch& columns : stretches_of(layer_.across, columns_)) {
      for (const Stretch& rows : stretches_of(layer_.down, room_ / row_entries(columns.inputs))) {
        Piece& piece =
            pieces.emplace_back(Piece{work_, rows.inputs * row_bytes(columns.inputs), weights_});
        piece.finds_its_weights = holds_all_weights && pieces.size() > before + 1;
        piece.work.rows = rows.outputs;
        piece.work.columns = columns.outputs;
        piece.work.input_entries = rows.inputs * row_entries(columns.inputs);
        piece.work.lead_bytes =
            std::min(layer_.down.extent(), rows.inputs) * row_bytes(columns.inputs);
      }
    }
  }

 private:
  int64_t taps() const { return layer_.down.kernel * layer_.across.kernel; }
  int64_t atoms() const { return ceil_div(depth_, chip_.atom); }

  int64_t row_bytes(int64_t columns) const {
    return layer_.is_of_an_image ? chip_.in_atoms(kImagePixelBytes * columns)
                                 : columns * chip_.in_atoms(depth_);
  }

  /// Atoms pack into entries, except that three which are left over take a whole one.
  int64_t row_entries(int64_t columns) const {
    if (layer_.is_of_an_image)
      return ceil_div(kImagePixelBytes * (columns + 2 * layer_.across.pad_before), chip_.channels);
    const int64_t in_an_entry = chip_.channels / chip_.atom;
    const int64_t left = atoms() % in_an_entry;
    return atoms() / in_an_entry * columns +
           (left == 3 ? columns : ceil_div(left * columns, in_an_entry));
  }

  int64_t steps() const {
    if (layer_.is_depthwise)
      return ceil_div(taps() * chip_.kernels * chip_.pixels, chip_.depthwise_macs);
    if (!layer_.is_of_an_image) return taps() * ceil_div(depth_, chip_.channels);
    // A kernel's row is one tap, and several rows share a step where they fit.
    const WindowAxis& across = layer_.across;
    int64_t rows = 4;
    while (rows > 1 && kImagePixelBytes * std::max(across.kernel * rows,
                                                   across.kernel + (rows - 1) * across.stride) >
                           chip_.channels)
      rows /= 2;
    return ceil_div(layer_.down.kernel, rows) *
           ceil_div(kImagePixelBytes * across.kernel, chip_.channels);
  }

  /// Four atoms of a pixel take five cycles, and three that are left over take three and a half.
  double stalls() const {
    if (!chip_.fetch_stalls || layer_.is_of_an_image) return 0;
    const int64_t fours = atoms() / 4;
    return (real(fours) + (atoms() % 4 == 3 ? 0.5 : 0)) / real(atoms());
  }

  /// The weights get banks for all of them, or else for two groups, or else for one.
  void divide_banks() {
    constexpr int64_t most_beside_a_cut_input = 8;
    const int64_t group = ceil_div(work_.group_bytes, chip_.bank_bytes());
    const std::array choices{ceil_div(weights_, chip_.bank_bytes()), 2 * group, group};
    const int64_t input =
        ceil_div(checked_mul(row_entries(layer_.across.input), layer_.down.input), chip_.entries);
    for (const int64_t most :
         {chip_.banks - input, std::min(most_beside_a_cut_input, chip_.banks / 2)}) {
      const auto* const choice = std::find_if(choices.begin(), choices.end(),
                                              [&](int64_t banks) { return banks <= most; });
      if (choice == choices.end()) continue;
      work_.weight_banks = *choice;
      room_ = (chip_.banks - *choice) * chip_.entries;
      columns_ = widest_strip();
      return;
    }
  }

  /// All columns if a window's rows of them fit. Otherwise a strip in which several rows of windows
  /// do, so that little is read twice. 0 if not even one window fits.
  int64_t widest_strip() const {
    const auto fits = [&](int64_t rows, int64_t columns) {
      return std::min(rows, layer_.down.input) * row_entries(columns) <= room_;
    };
    const int64_t narrowest = std::min(layer_.across.extent(), layer_.across.input);
    if (fits(layer_.down.extent(), layer_.across.input)) return layer_.across.input;
    int64_t columns = layer_.across.input;
    while (columns > narrowest && !fits(4 * layer_.down.extent(), columns))
      columns = std::max(columns * 3 / 4, narrowest);
    return fits(layer_.down.extent(), columns) ? columns : 0;
  }

  const Convolution& layer_;
  const Parameters& chip_;
  int64_t depth_;
  ArrayWork work_;
  int64_t weights_ = 0;
  int64_t room_ = 0;  ///< Entries for the input.
  int64_t columns_ = 0;
};

}  // namespace

std::vector<Piece> cut(const Convolution& layer, const Parameters& chip) {
  const int64_t depth = layer.is_depthwise ? layer.kernels : layer.channels;
  int64_t part = depth;
  while (!Fit(layer, {0, part}, chip).is_possible()) {
    if (part <= chip.atom || layer.is_of_an_image) return {};
    const int64_t unit = part > chip.channels ? chip.channels : chip.atom;
    part = std::min(round_up(ceil_div(part, 2), unit), part - 1);
  }
  std::vector<Piece> pieces;
  for (int64_t first = 0; first < depth; first += part) {
    const Fit fit(layer, {first, std::min(part, depth - first)}, chip);
    if (!fit.is_possible()) return {};
    fit.add_pieces(pieces);
  }
  return pieces;
}

}  // namespace npusim::npu
