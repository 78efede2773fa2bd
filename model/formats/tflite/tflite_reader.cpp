#include "formats/tflite/tflite_reader.hpp"

#include "core/errors.hpp"
#include "formats/tflite/walker.hpp"

namespace npusim {

bool is_tflite(std::string_view bytes) {
  constexpr size_t header_bytes = 8;
  return bytes.size() >= header_bytes && tflite::schema::ModelBufferHasIdentifier(bytes.data());
}

Draft read_tflite(std::string_view bytes, const std::string& file, const ReadOptions& options) {
  return at_place(file, [&] {
    const tflite::ModelFile model(bytes);
    tflite::Walker walker(model, options);
    Draft draft = walker.read();
    // A variable that no invocation assigns holds weights, which only a second reading can fold.
    std::set<std::string> weights = walker.unassigned_variables();
    if (weights.empty()) return draft;
    ReadOptions again = options;
    again.found_weights.merge(weights);
    return tflite::Walker(model, std::move(again)).read();
  });
}

std::vector<std::string> tflite_operator_names() {
  std::set<std::string> names;
  for (const auto& entry : tflite::converters()) names.insert(entry.first);
  for (const auto& entry : tflite::Walker::own_readers()) names.insert(entry.first);
  return {names.begin(), names.end()};
}

}  // namespace npusim
