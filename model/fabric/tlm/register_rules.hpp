// What an access may do to a block of registers, judged by their bytes before and after it.
#pragma once

#include <string_view>
#include <tlm>
#include <vector>

namespace npusim {

using ByteImage = std::vector<unsigned char>;

/// An access during which no time passed, so that every change is its own doing.
struct RegisterAccess {
  const tlm::tlm_generic_payload& payload;
  ByteImage data_before;
  ByteImage registers_before;
  ByteImage registers_after;
};

/// Each names the rule that the access broke, or gives "". `was_due` means it had no annotated
/// delay.
std::string_view breach_by_transport(const RegisterAccess& access, bool was_due);
std::string_view breach_by_debug(const RegisterAccess& access, unsigned bytes_done);

}  // namespace npusim
