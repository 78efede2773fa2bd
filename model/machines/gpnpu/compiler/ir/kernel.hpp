#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"
#include "graph/visibility.hpp"
#include "machines/gpnpu/program/program.hpp"

// The compiler's own form of a workload. Every tensor is positions, which go across the PEs, times
// a depth, which lies along each PE's LRM. All sizes are for one run of the graph.
namespace npusim::gpnpu {

/// Positions: maps, or with a height of 1 a list that winds through the array.
struct Grid {
  int64_t images = 1;
  int64_t height = 1;
  int64_t width = 1;

  static Grid list(int64_t length) { return {1, 1, length}; }
  static Grid maps(int64_t images, int64_t height, int64_t width) {
    return height > 1 && width > 1 ? Grid{images, height, width} : list(images * height * width);
  }

  bool is_list() const { return height == 1; }
  int64_t positions() const { return images * height * width; }
  friend bool operator==(const Grid& a, const Grid& b) {
    return a.images == b.images && a.height == b.height && a.width == b.width;
  }
};

/// Extra positions along each axis, both sides together.
struct Halo {
  int64_t rows = 0;
  int64_t cols = 0;

  friend Halo operator+(Halo a, Halo b) { return {a.rows + b.rows, a.cols + b.cols}; }
  bool is_none() const { return rows == 0 && cols == 0; }
  void widen(Halo other) { *this = {std::max(rows, other.rows), std::max(cols, other.cols)}; }
};

using PieceId = int64_t;
constexpr int64_t kNoKernel = -1;

/// A range of a tensor's depth that is allocated as one. Splits cut tensors into pieces, and a
/// concatenation is a list of them, so neither copies.
struct Piece {
  enum class Home { on_chip, input, constant, output };

  Home home = Home::on_chip;
  std::optional<TensorId> external;  ///< The input, constant or output that it is part of.
  int64_t elements = 0;
  int64_t element_bytes = 1;
  bool float_input = false;  ///< Must be converted as it is loaded.
  /// Weights that a loop reads again. They arrive like an input, but serve all frames.
  bool is_weights = false;
  bool is_state = false;
  bool is_kept = false;  ///< An input or an output that lies in the OCM's kept memory.
  /// Of an input or an output: the size of its last axis, which decides how it lies in DDR.
  int64_t last_axis = 1;

  int64_t producer = kNoKernel;
  int64_t first_reader = kNoKernel;
  int64_t last_reader = kNoKernel;
  int64_t slices = 1;  ///< It is written, or arrives, in so many runs of a branch.
  double share = 1;    ///< Of its producer's depth.

  bool arrives() const { return home == Home::input && !is_kept; }
  Bytes bytes() const { return Bytes(elements) * element_bytes; }
  int64_t elements_at_once() const { return ceil_div(elements, slices); }
  Bytes bytes_for(int64_t frames) const { return bytes() * (is_weights ? 1 : frames); }
  Bytes bytes_at_once(int64_t frames) const {
    return Bytes(elements_at_once()) * element_bytes * (is_weights ? 1 : frames);
  }
};

/// A crop is a tensor that shows only some elements of a piece. Two crops share no load.
constexpr TensorId kNoCrop = -1;

struct Part {
  PieceId piece = 0;
  double share = 1;     ///< Of the operand's depth.
  double elements = 0;  ///< Elements read from the piece, not counting halos.
  TensorId crop = kNoCrop;
};

/// How the taps of the windows that read a region's loads reach each PE.
enum class TapRoute {
  mesh,  ///< From its neighbours. Tiles overlap by as much of the halo as the border cannot hold.
  border_in_steps,  ///< Likewise, but the border holds a wider halo and hands it in ring by ring.
  rows_by_dma,      ///< The DMA loads each row of the first kernel's window as a channel.
  taps_by_dma,      ///< The DMA loads each of its taps as a channel.
};

/// The neighbourhood that an operand is read through.
struct Stencil {
  Halo halo;
  double taps = 1;      ///< Uses of each element that a PE holds.
  double row_taps = 1;  ///< How many window rows the `taps` lie in.
  double gathers = 0;   ///< Fetches from neighbours, for each such element.
  double hops = 0;      ///< And further hops, where the window is dilated.
  double copies = 1;    ///< How many times the DMA loads each element.

  /// The stencil that is left for the mesh, once the DMA has done its part of this route.
  Stencil through(TapRoute window) const {
    if (window == TapRoute::taps_by_dma) return {{}, 1, 1, 0, 0, taps};
    if (window != TapRoute::rows_by_dma || gathers == 0) return *this;
    const double in_row = taps / row_taps;
    return {{0, halo.cols}, in_row, 1, in_row - 1, hops / gathers * (in_row - 1), row_taps};
  }
};

struct Operand {
  std::vector<Part> parts;
  /// Elements at each position. A stride's phases count, as each is loaded as a channel.
  int64_t depth = 1;
  /// Equal shares of the depth, each of which feeds only its share of the kernel's output.
  int64_t groups = 1;
  /// It lies across the PEs as the kernel needs it, so it can be read where it was produced.
  bool in_place = false;
  /// Its positions come in the order in which they were written, so a band of them lies on the core
  /// that wrote that band.
  bool keeps_order = true;
  /// The same at every position of an image, so it comes over the weight broadcast.
  bool broadcast = false;
  Stencil stencil;
  double addresses = 0;  ///< Run-time addresses at each position.
  /// Where the DMA reads more than it hands to the PEs: the share of the tensor that it reads.
  double touched = 0;
  // Of a stationary kernel.
  bool stays = false;  ///< In the LRM, for all of a tile's chunks.
  int64_t uses = 1;    ///< How often each element is broadcast to a head.
};

struct AttentionShape {
  int64_t heads = 1;  ///< Of keys and values.
  int64_t group = 1;  ///< The query heads that share one head of keys and values.
  Visibility visibility;
  int64_t key_size = 1;
  int64_t value_size = 1;
  int64_t caps = 0;  ///< Nonlinear functions of each score, before its softmax.
  /// Keys and values come over the broadcast, like weights, and do not go round the mesh.
  bool broadcasts_keys = false;
};

constexpr std::string_view kDecoderAttention = "decoder attention";
constexpr std::string_view kLinearAttention = "linear attention";

/// A scan or a sampling, as regions/stationary_region.cpp describes them. Its positions are the
/// columns of one head.
struct StationaryShape {
  int64_t heads = 1;
  int64_t column = 1;  ///< Elements that stay.
  int64_t items = 1;
  int64_t outputs = 1;  ///< Of a column, for each item.
  // Of a scan, as in Scan.
  int64_t reads = 0;
  int64_t decays = 0;
  // Of a sampling, as in Pattern::Sampling.
  int64_t points = 0;
  int64_t taps = 0;

  bool is_a_scan() const { return reads > 0; }
};

struct RecurrenceShape {
  int64_t steps = 1;
  int64_t samples = 1;
  int64_t hidden = 1;
  int64_t gates = 1;
  int64_t directions = 1;
  Bytes gate_weights = Bytes();  ///< The stored recurrent weights of one gate of one unit.
};

struct Kernel {
  enum class Form {
    channelwise,      ///< Each output needs only its own channel.
    dense,            ///< Each output needs all of its group of the first operand.
    depth_reduction,  ///< Likewise, but partitions reduce their own share and then combine.
    /// Combines across PEs. The result leaves the grid, so it goes to the OCM.
    position_reduction,
    attention,   ///< Operands are the query, the key, the value and any masks.
    recurrent,   ///< Operands are the gates' input terms, the weights and any initial states.
    stationary,  ///< One operand stays in the LRM while the others pass.
  };

  /// Operators that were added to its instructions for each output.
  struct Epilogue {
    std::vector<NodeId> nodes;
    Instructions per_output;
  };

  Form form = Form::channelwise;
  std::vector<NodeId> nodes;  ///< Each node of the graph is listed in one kernel.
  /// The nodes whose work it does, epilogues apart. A node may own several kernels.
  std::vector<NodeId> owners;
  std::vector<Epilogue> epilogues;
  std::vector<Skip> skips;
  BranchMark branch;
  Precision precision = Precision::int8;
  Grid grid;
  int64_t depth = 1;
  std::vector<Operand> operands;
  std::vector<PieceId> results;
  /// Its result lies across the PEs as its grid says.
  bool result_in_place = true;

  int64_t macs_per_output = 0;
  /// Groups of an output's MACs that are summed and scaled separately.
  int64_t scales_per_output = 0;
  Instructions per_input;  ///< For each element of the first operand, or each attention score.
  Instructions per_output;
  Instructions per_tile;
  bool clamps = false;           ///< Its requantization also does a ReLU.
  int64_t folded_positions = 1;  ///< Positions that a position reduction combines into one.
  int64_t ranked = 0;  ///< The k of a top-k, whose results the partitions must sort together.
  Bytes weights;
  Bytes saved_weights;  ///< What compression takes off them in DDR.
  Bytes scratch;        ///< In each PE, while it runs.
  AttentionShape attention;
  RecurrenceShape recurrence;
  StationaryShape stationary;

  std::string_view hand_written;

  /// Those that partitions and passes share out, in place of channels. Its frames are further
  /// heads.
  bool has_heads() const { return form == Form::attention || form == Form::stationary; }
  int64_t heads() const { return form == Form::attention ? attention.heads : stationary.heads; }
  /// Its region has a search of its own, which lists all its mappings.
  bool lists_its_mappings() const { return form == Form::recurrent || form == Form::stationary; }
};

struct KernelGraph {
  std::vector<Kernel> kernels;  ///< In the order in which they run.
  std::vector<Piece> pieces;
  std::vector<NodeId> absorbed;
  bool refetches_shared_weights = false;  ///< Although the OCM could hold them.
};

}  // namespace npusim::gpnpu
