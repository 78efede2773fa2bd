#pragma once

#include <string_view>

namespace npusim {

/// What a DRAM did, over all its channels. Times are in command clocks. All but `data` count only
/// while a request of the chip waits.
struct DramCounts {
  double data = 0;
  double others = 0;
  double rows = 0;
  double turns = 0;
  double groups = 0;
  double refresh = 0;
  double row_hits = 0;
  double activates = 0;
  double others_behind = 0;
};

struct DramCount {
  std::string_view name;
  double DramCounts::*field;
  std::string_view meaning;
};

/// These share out the time in which the data pins are not idle.
constexpr DramCount kDramTimes[] = {{"data", &DramCounts::data, "The chip's bursts"},
                                    {"others", &DramCounts::others, "Other masters' bursts"},
                                    {"rows", &DramCounts::rows, "Closing and opening rows"},
                                    {"turns", &DramCounts::turns, "Turning the bus round"},
                                    {"groups", &DramCounts::groups, "Gaps within a bank group"},
                                    {"refresh", &DramCounts::refresh, "Refresh"}};

constexpr DramCount kDramEvents[] = {
    {"row_hits", &DramCounts::row_hits, "The chip's bursts that found their row open"},
    {"activates", &DramCounts::activates, "Rows that were opened for the chip"}};

constexpr DramCount kOthersBehind{"others_behind", &DramCounts::others_behind,
                                  "The longest that another master's request waited to be queued"};

}  // namespace npusim
