#include "patterns/masks.hpp"

#include <cmath>

#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "patterns/matchers.hpp"
#include "patterns/rewriter.hpp"

namespace npusim {
namespace {

using Sense = MaskReader::Sense;

/// A bias this far below the best of its row hides a score, whatever else the mask holds.
/// Exporters write -10,000 or less, and a position's bias does not fall so far.
constexpr double kHidingGap = 5000;
/// The same for a mask that only hides. It leaves under 1/2,900 of a weight.
constexpr double kPlainHidingGap = 8;

/// The rows that are examined: all, or for a huge mask the last and evenly spaced ones.
std::vector<int64_t> examined_rows(int64_t rows, int64_t keys) {
  constexpr int64_t most_elements = int64_t{1} << 26;
  constexpr int64_t most_rows = int64_t{1} << 18;
  // An odd stride does not keep step with a mask's blocks.
  const int64_t stride = ceil_div(rows, std::clamp<int64_t>(most_elements / keys, 1, most_rows));
  std::vector<int64_t> examined;
  for (int64_t row = 0; row < rows - 1; row += stride + 1 - stride % 2) examined.push_back(row);
  examined.push_back(rows - 1);
  return examined;
}

/// Turns a row of a mask into what it adds to the scores.
void make_bias(Values& row, Sense sense, double corner) {
  if (sense == Sense::added) return;
  for (double& value : row) {
    if (sense == Sense::subtracted) {
      value = -value;
    } else if (sense == Sense::unknown) {
      if (value == corner) value = -HUGE_VAL;
    } else {
      value = (value != 0) == (sense == Sense::true_keeps) ? 0 : -HUGE_VAL;
    }
  }
}

/// Where(condition, scores, fill), or the other way round. It masks if the fill is very low.
std::optional<MaskValues> read_selection(const Graph& graph, MaskReader& reader,
                                         const ScoreStep& step) {
  const bool keeps = step.node->inputs[1] == step.scores;
  const TensorId fill = step.node->inputs[keeps ? 2 : 1];
  const auto values =
      reader.read(step.node->inputs[0], keeps ? Sense::true_keeps : Sense::true_hides);
  if (!values || values->is_open(graph.shape(step.node->outputs[0]))) return values;
  if (!graph.tensor(fill).is_constant()) return MaskValues{};
  const Values filled = reader.constants().read(fill, 0, graph.elements(fill));
  return all_of(filled, [](double value) { return value <= -kPlainHidingGap; }) ? values
                                                                                : MaskValues{};
}

void note_band(Graph& graph, const Node& node, const MaskValues& values, bool with_diagonals) {
  const Shape& scores = graph.shape(node.outputs[0]);
  const KeyBand band = values.band.within(tokens_of(scores), scores.back());
  const NodeId id = graph.id_of(node);
  graph.set_attribute(id, {"columns", Shape{band.first, band.last}});
  if (with_diagonals) graph.set_attribute(id, {"diagonals", Shape{band.lowest, band.highest}});
  if (values.is_exact) graph.set_attribute(id, {"exact", 1});
}

/// A mask that is computed at run time usually joins padding to a constant, causal part.
void note_constant_part(Graph& graph, MaskReader& reader, const Node& node, TensorId mask) {
  const Shape& scores = graph.shape(node.outputs[0]);
  if (tokens_of(scores) == 1) return;
  std::optional<KeyBand> band;
  bool has_constants = false;
  for (const TensorId source : near_sources(graph, mask)) {
    if (!graph.tensor(source).is_constant() ||
        !is_shaped_like_a_mask(graph.shape(source), tokens_of(scores), scores.back()))
      continue;
    const auto added = reader.read(source, Sense::added);
    const auto part = reader.read(source, Sense::unknown);
    if (!added || !part) return;
    has_constants = true;
    // Zeros, or a table of positions, say nothing of what is seen.
    if (!part->is_exact) continue;
    const bool every_token_sees =
        part->band.keys_of(0) > 0 && part->band.keys_of(tokens_of(scores) - 1) > 0;
    if (every_token_sees && visibility_of(part->band, tokens_of(scores), scores.back()).is_causal)
      band = band.value_or(KeyBand{}) & part->band;
  }
  if (has_constants) note_band(graph, node, {band.value_or(KeyBand{})}, band.has_value());
}

/// `hides` is false where a later function, such as a cap, lifts the lowest scores again.
void note_step(Graph& graph, MaskReader& reader, const ScoreStep& step, bool hides) {
  const Node& node = *step.node;
  if (!node.is_any({"Add", "Sub", "Where"}) || node.attributes.has("columns")) return;
  const bool selects = node.is("Where");
  const TensorId mask = node.inputs[!selects && node.inputs[0] == step.scores ? 1 : 0];
  const Shape& scores = graph.shape(node.outputs[0]);
  if (mask == step.scores || graph.shape(mask).empty() || graph.shape(mask).back() == 1) return;
  if (!graph.tensor(mask).is_constant()) {
    if (hides) note_constant_part(graph, reader, node, mask);
    return;
  }
  std::optional<MaskValues> values = selects          ? read_selection(graph, reader, step)
                                     : node.is("Add") ? reader.read_added(mask)
                                                      : reader.read(mask, Sense::subtracted);
  if (!values) return;
  if (!hides || (node.is("Sub") && node.inputs[0] == mask)) values = MaskValues{};
  const bool has_rows = tokens_of(graph.shape(mask)) > 1;
  // A plain bias needs a note only if it could be mistaken for a causal mask.
  if (values->is_exact ||
      visibility_of(values->band, tokens_of(scores), scores.back()).hidden_share() > 0 ||
      (has_rows && is_shaped_like_a_mask(graph.shape(mask), tokens_of(scores), scores.back())))
    note_band(graph, node, *values, has_rows);
}

}  // namespace

bool MaskValues::is_open(const Shape& scores) const {
  return is_exact && visibility_of(band, tokens_of(scores), scores.back()).hidden_share() == 0;
}

std::optional<MaskValues> MaskReader::read_added(TensorId mask) {
  const bool is_boolean = graph_.tensor(mask).type.data == DataType::boolean;
  return read(mask, is_boolean ? Sense::true_keeps : Sense::added);
}

std::optional<MaskValues> MaskReader::read(TensorId mask, Sense sense) {
  const Shape& shape = graph_.shape(mask);
  if (!graph_.tensor(mask).is_constant() || shape.empty() || shape.back() == 1 ||
      product(shape) == 0)
    return std::nullopt;
  const auto [entry, is_new] = read_.try_emplace({constants_.origin(mask), shape, sense});
  std::optional<MaskValues>& values = entry->second;
  if (!is_new) return values;
  values = scan(mask, sense, kPlainHidingGap);
  if (!values || values->is_exact) return values;
  if (sense == Sense::added || sense == Sense::subtracted) values = scan(mask, sense, kHidingGap);
  if (!values) return values;
  // An irregular mask is read all the same, so its hidden corners must be worth skipping.
  constexpr double least_saving = 0.25;
  KeyBand& band = values->band;
  const Visibility visibility = visibility_of(band, tokens_of(shape), shape.back());
  if (visibility.mean_keys(1) > (1 - least_saving) * real(visibility.keys))
    band = {-KeyBand::kOpen, KeyBand::kOpen, band.first, band.last};
  return values;
}

/// Finds the narrowest band around the scores whose bias is within `gap` of their row's best.
std::optional<MaskValues> MaskReader::scan(TensorId mask, Sense sense, double gap) {
  const int64_t keys = graph_.shape(mask).back();
  const int64_t tokens = tokens_of(graph_.shape(mask));
  const Values corner = constants_.read(mask, keys - 1, 1);
  if (corner.empty()) return std::nullopt;
  const std::vector<int64_t> rows = examined_rows(graph_.elements(mask) / keys, keys);
  KeyBand band{KeyBand::kOpen, -KeyBand::kOpen, KeyBand::kOpen, 0};
  int64_t unbiased = 0;
  bool is_graded = false;
  for (const int64_t index : rows) {
    Values row = constants_.read(mask, index * keys, keys);
    if (row.empty()) return std::nullopt;
    make_bias(row, sense, corner[0]);
    const double best = *std::max_element(row.begin(), row.end());
    if (best <= -kHidingGap) continue;
    int64_t first = keys;
    int64_t last = 0;
    for (int64_t key = 0; key < keys; ++key) {
      if (row[key] <= best - gap) continue;
      first = std::min(first, key);
      last = key;
      unbiased += row[key] == best ? 1 : 0;
      is_graded = is_graded || row[key] != best;
    }
    const int64_t token = index % tokens;
    band = {std::min(band.lowest, first - token), std::max(band.highest, last - token),
            std::min(band.first, first), std::max(band.last, last)};
  }
  if (unbiased == 0) return MaskValues{};
  // One row serves all tokens.
  if (tokens == 1) band = {-KeyBand::kOpen, KeyBand::kOpen, band.first, band.last};
  for (const int64_t index : rows) unbiased -= band.keys_of(index % tokens);
  return MaskValues{band, unbiased == 0 && !is_graded};
}

void note_masks(Graph& graph, MaskReader& reader) {
  for (const Node& node : graph.nodes()) {
    if (!node.is("Softmax")) continue;
    const Shape& scores = graph.shape(node.inputs[0]);
    if (reduced_axes(graph.signature(node)) != Axes{count_of(scores) - 1}) continue;
    std::vector<ScoreStep> steps;
    if (find_scores(graph, node.inputs[0], false, steps) == nullptr) continue;
    bool hides = true;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      const Shape& shape = graph.shape(step->node->outputs[0]);
      if (!shape.empty() && shape.back() == scores.back()) note_step(graph, reader, *step, hides);
      hides = hides && step->node->op->arithmetic.nonlinear == 0;
    }
  }
}

std::optional<MaskValues> mask_noted_on(const Node& node) {
  const auto bounded = [](int64_t value) {
    return std::clamp(value, -KeyBand::kOpen, KeyBand::kOpen);
  };
  MaskValues values;
  KeyBand& band = values.band;
  if (node.is("Trilu")) {
    (node.attributes.flag("upper", true) ? band.lowest : band.highest) =
        bounded(node.attributes.integer("k", 0));
    return values;
  }
  if (!node.is_any({"Add", "Sub", "Where"}) ||
      !(node.attributes.has("columns") || node.attributes.has("diagonals")))
    return std::nullopt;
  const Shape diagonals = node.attributes.integers("diagonals", {band.lowest, band.highest});
  const Shape columns = node.attributes.integers("columns", {band.first, band.last});
  band = {bounded(diagonals[0]), bounded(diagonals[1]), bounded(columns[0]), bounded(columns[1])};
  values.is_exact = node.attributes.flag("exact");
  return values;
}

void simplify_masks(Graph& graph) {
  MaskReader reader(graph);
  note_masks(graph, reader);
  const auto choose = [&](const Node& node) -> Rewrite {
    const std::optional<MaskValues> values = mask_noted_on(node);
    const Shape& scores = graph.shape(node.outputs[0]);
    if (!values || scores.empty() || !values->is_open(scores)) return nullptr;
    const std::optional<TensorId> input = only_variable(graph, node);
    if (!input || !(graph.tensor(*input).type == graph.tensor(node.outputs[0]).type))
      return nullptr;
    return [id = *input](Emitter& emit) {
      return std::vector{emit.add("Identity", {emit.carried(id)})};
    };
  };
  rewrite_where_chosen(graph, choose);
}

}  // namespace npusim
