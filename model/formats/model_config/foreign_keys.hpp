#pragma once

#include "formats/model_config/family_keys.hpp"
#include "workloads/generative/model.hpp"

namespace npusim::model_config {

/// For a file that --family assigns to another type's family: refuses the keys that ask for a
/// structure which `model`, as it was read from them, lacks. `stated` holds no defaults.
void refuse_foreign_structure(const Keys& stated, const FamilyKeys& keys,
                              const LanguageModel& model);

}  // namespace npusim::model_config
