#include "formats/address_trace.hpp"

#include <array>
#include <charconv>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/encoding.hpp"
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
  if (end != digits.data() + digits.size()) fail("{} is no {}", quote(word), what);
  if (error != std::errc() || number >= most)
    fail("the {} {} is past the limit of 2^56", what, quote(word));
  return static_cast<int64_t>(number);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> names) {
  return any_of(names, [&](std::string_view name) { return equal_ignoring_case(word, name); });
}

/// Without 0x, Ramulator takes an address as decimal, and DRAMsim3 as hexadecimal.
DramRequest request_on(std::string_view line) {
  std::array<std::string_view, 4> words;
  size_t count = 0;
  for (std::string_view rest = line; !rest.empty() && count < words.size(); ++count) {
    words[count] = rest.substr(0, rest.find_first_of(" \t"));
    rest = trim(rest.substr(words[count].size()));
  }
  if (count == 2 && is_one_of(words[0], {"LD", "ST"}))
    return {number_on_line(words[1], 10, "address"), 1, is_one_of(words[0], {"ST"}), 0};
  const bool writes = is_one_of(words[1], {"WRITE", "P_MEM_WR", "BOFF"});
  if (count != 3 || !(writes || is_one_of(words[1], {"READ", "P_MEM_RD", "P_FETCH", "IFETCH"})))
    fail("expected a request such as 'LD 0x1f40', 'ST 0x1f40' or '0x1f40 READ 120', not {}",
         quote(line));
  return {number_on_line(words[0], 16, "address"), 1, writes,
          number_on_line(words[2], 10, "clock")};
}

}  // namespace

void read_address_trace(std::string_view bytes, const std::string& path,
                        const std::function<void(const DramRequest&)>& visit) {
  bool has_requests = false;
  for_each_line(at_place(path, [&] { return decode_text(bytes); }),
                [&](std::string_view line, int64_t number) {
                  line = trim(line.substr(0, line.find('#')));
                  if (line.empty()) return;
                  has_requests = true;
                  try {
                    visit(request_on(line));
                  } catch (const InputError& error) {
                    throw InputError(error.diagnostic().at(line_of(path, number)));
                  }
                });
  if (!has_requests) fail_at(path, "the trace holds no request");
}

std::string write_address_trace(const RequestLog& log, AddressTraceForm form) {
  if (log.bursts > limits::kTracedBursts)
    fail(
        "the run's {} bursts are past the limit of {} for a trace; use a smaller batch, or "
        "--end-nodes",
        with_commas(log.bursts), with_commas(limits::kTracedBursts));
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
