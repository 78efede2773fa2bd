#include "machines/gpnpu/compiler/search/forced_plan.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"
#include "machines/gpnpu/compiler/search/forced_regions.hpp"

namespace npusim::gpnpu {
namespace {

int64_t cores_asked_by(const ForcedRegion& region) {
  const bool is_split = region.mapping[MappingKey::split].value_or(0) != 0;
  return region.mapping[MappingKey::cores].value_or(is_split ? 2 : 1);
}

}  // namespace

void check_forced_plan(const ForcedMapping& forced, const Workload& job, const Parameters& chip) {
  const ForcedPlan plan = forced.plan();
  const auto check_cores = [&](const std::string& place, int64_t cores) {
    if (cores > chip.cores_of_a_batch())
      refuse_forced(place,
                    fmt::format("a split over {} cores does not fit, as this chip gives a frame {}",
                                cores, counted(chip.cores_of_a_batch(), "core")),
                    "set cores, and multicore.mode=split");
  };
  check_cores(plan.place, plan.cores.value_or(1));
  for (const ForcedRegion& region : forced.regions)
    check_cores(region.place, cores_asked_by(region));
  if (plan.frames && job.copies % *plan.frames != 0)
    refuse_forced(plan.place, fmt::format("'frames: {}' does not divide the batch of {}",
                                          *plan.frames, job.copies));
  if (plan.packs == true && !chip.packing)
    refuse_forced(plan.place, "the plan packs its tiles, but compiler.packing is off");
  const Bytes room = chip.working_ocm() - ring_budget(chip);
  if (plan.weight_room && *plan.weight_room > room)
    refuse_forced(plan.place,
                  fmt::format("a 'weight_room' of {} does not fit, as the OCM has {} to share out",
                              to_text(*plan.weight_room), to_text(room)));
}

int64_t fewest_cores_for(const ForcedMapping& forced) {
  int64_t cores = 1;
  for (const ForcedRegion& region : forced.regions) cores = std::max(cores, cores_asked_by(region));
  return cores;
}

}  // namespace npusim::gpnpu
