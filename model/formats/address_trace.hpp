// Address traces, with a burst a line, in the forms that Ramulator and DRAMsim3 read.
#pragma once

#include <functional>
#include <string>

#include "results/request_log.hpp"

namespace npusim {

enum class AddressTraceForm { ramulator, dramsim3 };

/// Calls `visit` for each line, in either form. Messages begin with `path`.
void read_address_trace(std::string_view bytes, const std::string& path,
                        const std::function<void(const DramRequest&)>& visit);

/// Refuses a log that is past the limit.
std::string write_address_trace(const RequestLog& log, AddressTraceForm form);

}  // namespace npusim
