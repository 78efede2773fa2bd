// Address traces, with a request a line, in the forms of Ramulator 1 and 2, DRAMsim3 and DRAMSys.
#pragma once

#include <functional>
#include <string>

#include "results/request_log.hpp"

namespace npusim {

enum class AddressTraceForm { ramulator, dramsim3 };

/// Calls `visit` for each line, in any of the forms. Messages begin with `path`. The bytes are read
/// a piece at a time, and `on_read` is given each piece that is no longer needed.
void read_address_trace(std::string_view bytes, const std::string& path,
                        const std::function<void(const DramRequest&)>& visit,
                        const std::function<void(std::string_view)>& on_read = nullptr);

std::string write_address_trace(const RequestLog& log, AddressTraceForm form);

}  // namespace npusim
