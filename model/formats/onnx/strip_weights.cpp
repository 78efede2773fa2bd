#include "formats/onnx/strip_weights.hpp"

#include <optional>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/onnx/element_types.hpp"

namespace npusim {
namespace {

enum class Message { model, function, graph, node, attribute, tensor };

// Field numbers are those of onnx.proto.
std::optional<Message> nested_message(Message parent, uint64_t field) {
  struct Nesting {
    Message parent;
    unsigned field;
    Message child;
  };
  static constexpr Nesting nestings[] = {
      {Message::model, 7, Message::graph},      {Message::model, 25, Message::function},
      {Message::function, 7, Message::node},    {Message::graph, 1, Message::node},
      {Message::graph, 5, Message::tensor},     {Message::node, 5, Message::attribute},
      {Message::attribute, 5, Message::tensor}, {Message::attribute, 6, Message::graph}};
  for (const Nesting& nesting : nestings) {
    if (nesting.parent == parent && nesting.field == field) return nesting.child;
  }
  return std::nullopt;
}

bool is_tensor_data(uint64_t field) { return field >= 4 && field <= 11 && field != 8; }

[[noreturn]] void fail_truncated() {
  fail("the file ends in the middle of a field: it is truncated, or not an ONNX model");
}

std::string_view take(std::string_view& rest, uint64_t size) {
  if (size > rest.size()) fail_truncated();
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

uint64_t take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(rest, 1)[0]);
    value |= static_cast<uint64_t>(byte & 0x7FU) << shift;
    if (byte < 0x80) return value;
  }
  fail("this is not an ONNX model");
}

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
}

std::string stripped(std::string_view rest, Message message, int64_t depth) {
  enum WireType { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };
  constexpr uint64_t data_type_field = 2;
  constexpr int64_t longest_varint = 10;
  if (depth > 4 * limits::kNesting) {
    fail("graphs are nested past the limit of {} levels", limits::kNesting);
  }
  std::string out;
  DataType data = DataType::f32;
  while (!rest.empty()) {
    const std::string_view start = rest;
    const uint64_t tag = take_varint(rest);
    const uint64_t field = tag >> 3U;
    const uint64_t wire_type = tag & 7U;
    if (field == 0) fail("this is not an ONNX model");
    if (wire_type == varint) {
      const auto value = static_cast<int64_t>(take_varint(rest));
      if (field == data_type_field) data = find_element_type(value).value_or(DataType::f32);
    } else if (wire_type == fixed64 || wire_type == fixed32) {
      take(rest, wire_type == fixed64 ? 8 : 4);
    } else if (wire_type == delimited) {
      const std::string_view body = take(rest, take_varint(rest));
      if (message == Message::tensor && is_tensor_data(field) &&
          count_of(body) > most_known_values(data) * longest_varint) {
        continue;
      }
      if (const auto child = nested_message(message, field)) {
        const std::string inner = stripped(body, *child, depth + 1);
        put_varint(out, tag);
        put_varint(out, inner.size());
        out += inner;
        continue;
      }
    } else {
      fail("this is not an ONNX model");
    }
    const size_t size = start.size() - rest.size();
    if (out.size() + size > limits::kOnnxStructureBytes) {
      fail("without its weights, the model is past the limit of {}",
           to_text(Bytes(limits::kOnnxStructureBytes)));
    }
    out += start.substr(0, size);
  }
  return out;
}

}  // namespace

std::string strip_weights(std::string_view model) { return stripped(model, Message::model, 0); }

}  // namespace npusim
