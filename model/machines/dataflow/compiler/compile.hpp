#pragma once

#include "machines/dataflow/program.hpp"

namespace npusim::dataflow {

/// One context where the network fits and gains nothing by a cut, or else the cuts that are fastest
/// at the planned batch. `fewest_contexts` of 2 asks what the network would do if it did not fit.
Program compile(const Network& network, const Parameters& on_its_host, int64_t fewest_contexts = 1);

/// The resource of which `need` takes the largest share.
struct Scarcest {
  std::string_view name;
  int64_t needed = 0;
  int64_t available = 0;

  double share() const { return ratio(needed, available); }
};
Scarcest scarcest(const Resources& need, const Resources& available);

}  // namespace npusim::dataflow
