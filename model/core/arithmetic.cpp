#include "core/arithmetic.hpp"

#include "core/errors.hpp"

namespace npusim {

void fail_overflow() { fail("a size overflows 64 bits"); }

}  // namespace npusim
