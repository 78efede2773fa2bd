#pragma once

#include <tlm>

namespace npusim {

/// Any phase beyond the base protocol's four. It changes nothing, and is answered by TLM_ACCEPTED.
inline bool is_ignorable(const tlm::tlm_phase& phase) { return unsigned{phase} > tlm::END_RESP; }

/// Whether an initiator's answer to BEGIN_RESP ends the response. If not, END_RESP will follow.
inline bool ends_response(tlm::tlm_sync_enum status, const tlm::tlm_phase& phase) {
  return status == tlm::TLM_COMPLETED || (status == tlm::TLM_UPDATED && phase == tlm::END_RESP);
}

}  // namespace npusim
