#include "formats/address_trace/address_trace.hpp"

#include <algorithm>
#include <charconv>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

int64_t number_on_line(std::string_view word, int base, std::string_view what) {
  constexpr uint64_t most = uint64_t{1} << 56;
  std::string_view digits = word;
  if (digits.size() > 2 && equal_ignoring_case(digits.substr(0, 2), "0x")) {
    digits.remove_prefix(2);
    base = 16;
  }
  uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  if (digits.empty() || end != digits.data() + digits.size())
    fail("{} is no {}", quote(word), what);
  if (error != std::errc() || number >= most)
    fail("the {} {} is past the limit of 2^56", what, quote(word));
  return static_cast<int64_t>(number);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> names) {
  return any_of(names, [&](std::string_view name) { return equal_ignoring_case(word, name); });
}

/// The next word, which is taken off `rest`.
std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
  rest = trim(rest.substr(word.size()));
  return word;
}

[[noreturn]] void refuse_request(std::string_view line) {
  fail(
      "expected a request such as 'LD 0x1f40', '0x1f40 R', '0x1f40 READ 120' or '120: read "
      "0x1f40', not {}",
      quote(line));
}

/// "CLOCK: [(BYTES)] read|write ADDRESS [DATA]".
DramRequest dramsys_request_on(std::string_view line) {
  const size_t colon = line.find(':');
  std::string_view rest = trim(line.substr(colon + 1));
  DramRequest request;
  if (const size_t end = rest.find(')'); starts_with(rest, "(") && end != std::string_view::npos) {
    request.bytes = number_on_line(trim(rest.substr(1, end - 1)), 10, "length");
    if (request.bytes == 0 || request.bytes > kMiB) fail("a length is from 1 B to 1 MiB");
    rest = trim(rest.substr(end + 1));
  }
  const std::string_view command = take_word(rest);
  const std::string_view address = take_word(rest);
  if (starts_with(rest, "0x")) take_word(rest);
  if (!is_one_of(command, {"read", "write"}) || address.empty() || !rest.empty())
    refuse_request(line);
  request.address = number_on_line(address, 16, "address");
  request.writes = is_one_of(command, {"write"});
  request.clock = number_on_line(trim(line.substr(0, colon)), 10, "clock");
  return request;
}

/// Without 0x, Ramulator 2 takes an address as decimal, and the others as hexadecimal.
DramRequest request_on(std::string_view line) {
  if (line.find(':') != std::string_view::npos) return dramsys_request_on(line);
  std::string_view rest = line;
  const std::string_view first = take_word(rest);
  const std::string_view second = take_word(rest);
  if (rest.empty() && !second.empty() && is_one_of(first, {"LD", "ST"}))
    return {number_on_line(second, 10, "address"), 1, is_one_of(first, {"ST"}), 0};
  if (rest.empty() && is_one_of(second, {"R", "W"}))
    return {number_on_line(first, 16, "address"), 1, is_one_of(second, {"W"}), 0};
  const std::string_view clock = take_word(rest);
  const bool writes = is_one_of(second, {"WRITE", "P_MEM_WR", "BOFF"});
  if (clock.empty() || !rest.empty() ||
      !(writes || is_one_of(second, {"READ", "P_MEM_RD", "P_FETCH", "IFETCH"})))
    refuse_request(line);
  return {number_on_line(first, 16, "address"), 1, writes, number_on_line(clock, 10, "clock")};
}

/// The next whole lines, which are taken off `bytes`. Text in wide characters cannot be cut at a
/// byte, so it is one piece.
std::string_view take_piece(std::string_view& bytes) {
  const bool is_wide = bytes.substr(0, kKiB).find('\0') != std::string_view::npos;
  const size_t end = is_wide ? std::string_view::npos : bytes.find('\n', kMiB);
  const std::string_view piece = end == std::string_view::npos ? bytes : bytes.substr(0, end + 1);
  bytes.remove_prefix(piece.size());
  return piece;
}

}  // namespace

void read_address_trace(std::string_view bytes, const std::string& path,
                        const std::function<void(const DramRequest&)>& visit,
                        const std::function<void(std::string_view)>& on_read) {
  if (extension_of(path) == ".rstl")
    fail_at(path, "the times of an .rstl trace are relative; use DRAMSys's absolute form, .stl");
  bool has_requests = false;
  for (int64_t lines_before = 0; !bytes.empty();) {
    const std::string_view piece = take_piece(bytes);
    const std::string text = at_place(path, [&] { return decode_text(piece); });
    if (on_read) on_read(piece);
    for_each_line(text, [&](std::string_view line, int64_t number) {
      line = trim(line.substr(0, line.find('#')));
      if (line.empty()) return;
      has_requests = true;
      try {
        visit(request_on(line));
      } catch (const InputError& error) {
        throw InputError(error.diagnostic().at(line_of(path, lines_before + number)));
      }
    });
    lines_before += std::count(text.begin(), text.end(), '\n');
  }
  if (!has_requests) fail_at(path, "the trace holds no request");
}

std::string write_address_trace(const RequestLog& log, AddressTraceForm form) {
  std::string text;
  for (const DramRequest& request : log.requests) {
    for (int64_t burst = 0; burst < request.bursts; ++burst) {
      const int64_t address = request.address + burst * log.burst_bytes;
      if (form == AddressTraceForm::ramulator) {
        fmt::format_to(std::back_inserter(text), "{} {:#x}\n", request.writes ? "ST" : "LD",
                       address);
      } else {
        fmt::format_to(std::back_inserter(text), "{:#x} {} {}\n", address,
                       request.writes ? "WRITE" : "READ", request.clock);
      }
    }
  }
  return text;
}

}  // namespace npusim
