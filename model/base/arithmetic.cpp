#include "base/arithmetic.hpp"

#include "base/errors.hpp"

namespace npusim {

void fail_overflow() { fail("a size overflows 64 bits"); }

}  // namespace npusim
