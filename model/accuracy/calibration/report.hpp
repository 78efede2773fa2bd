#pragma once

#include "accuracy/calibration/calibrate.hpp"

namespace npusim {

std::string to_text(const Calibration& calibration);
/// What its JSON holds.
std::vector<Figure> figures_of(const Calibration& calibration);
std::vector<Table> tables_of(const Calibration& calibration);
/// A config that inherits from `base`, with `overrides`, the fitted values and their ensemble.
std::string to_yaml(const Calibration& calibration, const std::string& base,
                    const Overrides& overrides);

}  // namespace npusim
