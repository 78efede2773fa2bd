#pragma once

#include <systemc>

namespace npusim {

/// As sc_time_stamp, but without a call into the library, which costs on paths that every event
/// takes.
inline const sc_core::sc_time& time_now() {
  return sc_core::sc_get_curr_simcontext()->time_stamp();
}

}  // namespace npusim
