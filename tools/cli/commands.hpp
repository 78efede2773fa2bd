#pragma once

#include "outputs.hpp"

namespace npusim::cli {

Status run_command(const Arguments& arguments);
Status list_command(const Arguments& arguments);
Status info_command(const Arguments& arguments);
Status check_command(const Arguments& arguments);
Status import_command(const Arguments& arguments);
Status diff_command(const Arguments& arguments);

Status sweep_command(const Arguments& arguments);
Status merge_command(const Arguments& arguments);

Status compare_command(const Arguments& arguments);
Status dram_command(const Arguments& arguments);
Status validate_command(const Arguments& arguments);
Status calibrate_command(const Arguments& arguments);

// The work of a command, without writing its report. The renderers own the results that they show.
Renderers run_results(const Arguments& arguments);
Renderers sweep_results(const Arguments& arguments);
Renderers check_results(const Arguments& arguments);
Renderers info_results(const Arguments& arguments);
Renderers diff_results(const Arguments& arguments);
Renderers calibrate_results(const Arguments& arguments);

}  // namespace npusim::cli
