#include "machines/cube/cube.hpp"

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"
#include "machines/cube/compiler/compile.hpp"
#include "machines/cube/hardware/simulation.hpp"
#include "machines/cube/report.hpp"
#include "machines/dram_report.hpp"
#include "scheduling/whole_chip.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim::cube {
namespace {

Switches switches_of(const Config& config) {
  const Setting& file = config.setting("fusion.switch_file");
  if (file.words.empty()) return {};
  return parse_switches(
      at_place(
          file.place + ": fusion.switch_file",
          [&] { return decode_text(config.named_file(file.words, limits::kConfigFileBytes)); }),
      file.words);
}

Grouping grouped(const OpGraph& graph, const std::vector<Fusion>& fusions, const Parameters& chip,
                 CubeTiler& tiler, EventBudget& budget) {
  Grouping grouping{group_into_kernels(graph, fusions), {}};
  grouping.program = compile(graph, grouping.groups, tiler, chip);
  budget.spend(count_events(grouping.program),
               "use a smaller batch or workload, or larger buffers");
  return grouping;
}

CompiledJob compile_job(const Workload& job, const Parameters& chip, const Switches& switches,
                        CubeTiler& tiler, EventBudget& budget) {
  CompiledJob compiled{assign_layouts(job, chip), {}, {}, {}};
  if (compiled.graph.ops.empty()) {
    const std::string& name = job.graph.node(0).name;
    cannot_run(name, quote(name) + " only renames its input, so no kernel is left to run");
  }
  compiled.fusions = run_passes(compiled.graph, chip, switches);
  compiled.fused = grouped(compiled.graph, compiled.fusions, chip, tiler, budget);
  // Measuring fusion's gain takes a second simulation, so it is done only for independent kernels
  // and where the TransData pass has fused.
  const auto is_priced = [&](const Fusion& fusion) {
    return fusion.reason.empty() && (job.independent || fusion.pass == pass_names()[0]);
  };
  if (any_of(compiled.fusions, is_priced)) {
    log_phase("compiling again without fusion, to price it");
    compiled.unfused = grouped(compiled.graph, {}, chip, tiler, budget);
  }
  return compiled;
}

Statistics simulate_job(const CompiledJob& compiled, const Parameters& chip, Harness& harness) {
  std::vector<std::string> steps{kStartUpName};
  for (const std::vector<OpId>& ops : compiled.fused.groups)
    steps.push_back(compiled.graph.ops[ops[0]].name);
  harness.name_steps(std::move(steps));
  Statistics statistics = harness.simulate(simulation_of(chip, compiled.fused.program));
  if (compiled.unfused)
    statistics.include(kUnfused,
                       harness.simulate_aside(simulation_of(chip, compiled.unfused->program)));
  return statistics;
}

/// Kernels that are timed alone find nothing in the L2. A decoder's steps differ from each other,
/// and so would each block's plan for the L2.
bool can_keep_weights(const Workload& workload) {
  return !workload.independent && !workload.has_blocks() &&
         !any_of(workload.graph.tensors(), [](const Tensor& tensor) { return tensor.is_state; });
}

Bytes room_to_keep(const Parameters& chip) {
  return Bytes(saturate(chip.l2.real() * chip.kept_share));
}

void keep_recurrent_state(Parameters& chip, const Workload& workload) {
  if (workload.independent) return;
  const Storage all = workload.generation ? workload.generation->storage(Precision::fp16)
                                          : storage_of(workload.graph, Precision::fp16);
  const Bytes state = all.recurrent_state * workload.copies;
  chip.keeps_recurrent_state = state <= room_to_keep(chip);
  if (chip.keeps_recurrent_state) chip.kept = state;
}

/// With the weights of the job's loop, if those stay in the L2.
Parameters as_found_by(const Job& job, Parameters chip) {
  const Bytes weights = job.weights.size;
  if (weights.zero() || chip.kept + weights > room_to_keep(chip)) return chip;
  chip.kept += weights - std::min(storage_of(job.workload.graph, Precision::fp16).weights, weights);
  chip.resident_weights = job.weights.have_arrived;
  return chip;
}

void warn_of_an_ideal_dram(Result& result, const Parameters& chip) {
  // Refresh alone takes about this much from a long read.
  constexpr double most_sustained = 0.95;
  if (chip.ddr.device || chip.ddr_efficiency <= most_sustained) return;
  result.warnings.push_back(
      {"ideal-dram",
       fmt::format("ddr.efficiency is {:g}, and no DRAM sustains over {:g} of its peak",
                   chip.ddr_efficiency, most_sustained),
       "",
       "use 0.9 with compiler.resident_weights=true, unless ddr.bandwidth is a sustained rate "
       "already"});
}

/// Calls `on_block` with one run of each block.
Result run_blocks(const Workload& workload, Parameters chip, const Switches& switches,
                  Harness& harness,
                  const std::function<void(const Block&, const Statistics&)>& on_block = nullptr) {
  chip.resident_weights = chip.resident_weights && can_keep_weights(workload);
  keep_recurrent_state(chip, workload);
  CubeTiler tiler(chip);
  const auto compile_one = [&](const Job& job) {
    return compile_job(job.workload, as_found_by(job, chip), switches, tiler, harness.budget());
  };
  const auto simulate_one = [&](const Job& job, const CompiledJob& compiled) {
    Statistics once = simulate_job(compiled, chip, harness);
    if (on_block) on_block(job.block, once);
    return once;
  };
  return report(workload, chip, run_jobs(workload, harness, compile_one, simulate_one, !on_block));
}

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness) {
  const Parameters chip = read_parameters(config);
  const Switches switches = switches_of(config);
  const auto time = [&](const Workload& workload) {
    Parameters own = chip;
    // Another network's results push all else out of the L2. Only a request that keeps the chip
    // keeps its state.
    if (has_several_networks(scenario)) {
      own.resident_weights = false;
      if (scenario.preempts || !workload.generation) own.kept_share = 0;
    }
    TimedNetwork timed;
    Harness aside = harness.aside();
    timed.alone =
        run_blocks(workload, own, switches, aside, [&](const Block& block, const Statistics& once) {
          timed.blocks.emplace_back(block, once);
        });
    return timed;
  };
  const ChipFacts facts{chip.clock, 1, chip.ddr, nullptr, Precision::fp16};
  Result result = run_on_the_whole_chip(config, scenario, harness,
                                        {facts, {kCategories.begin(), kCategories.end()}, time});
  warn_of_an_ideal_dram(result, chip);
  append(result.warnings, switches.warnings);
  return result;
}

Result run(const Config& config, const Workload& workload, Harness& harness) {
  const Parameters chip = read_parameters(config);
  const Switches switches = switches_of(config);
  Result result = run_blocks(workload, chip, switches, harness);
  add_dram(result, config, chip.ddr);
  warn_of_an_ideal_dram(result, chip);
  append(result.warnings, switches.warnings);
  std::vector<std::string> unknown;
  for (const auto& [name, on] : switches.named) {
    const auto is_it = [&name = name](const std::string& pass) {
      return equal_ignoring_case(pass, name);
    };
    if (!any_of(pass_names(), is_it))
      unknown.push_back(quote(name) + did_you_mean(name, pass_names()));
  }
  if (!unknown.empty())
    result.notes.push_back("The switch file names passes that are not modelled: " +
                           join(unknown, ", "));
  return result;
}

void check_config(const Config& config) {
  read_parameters(config);
  switches_of(config);
}

DecoderFacts decoder_facts(const Config& config) {
  const Parameters chip = read_parameters(config);
  return {Precision::fp16,
          chip.l2,
          chip.ddr.most_read_rate(),
          chip.ddr.read_bandwidth,
          [chip](Precision precision) {
            return real(chip.cores * kBlock * kBlock * kBlockBytes / activation_bytes(precision)) *
                   chip.clock.real();
          },
          room_to_keep(chip)};
}

Machine cube_machine() {
  Machine cube("cube", declared_parameters());
  cube.categories = with_idling({kCategories.begin(), kCategories.end()}, true);
  cube.resources = {"clock",
                    "cores",
                    "l1.size",
                    "l0a.size+l0b.size",
                    "l0c.size",
                    "ub.size",
                    "vector.lanes",
                    "l2.size",
                    "l2.read_width+l2.write_width+ub.width+l2.shared_width",
                    "ddr.bandwidth",
                    "ddr.channels"};
  cube.check_config = check_config;
  cube.run = run;
  cube.run_scenario = run_scenario;
  cube.categories_of = [](const Config&, bool is_scenario) {
    return with_idling({kCategories.begin(), kCategories.end()}, is_scenario);
  };
  cube.decoder_facts = decoder_facts;
  cube.record_on_decoders =
      "On all public figures of the Ascend 310P we are too fast, by a median of 33% in decoding "
      "and 2.8 times to the first token";
  // The vector unit unpacks them.
  cube.weight_support = [](const Config&) { return WeightSupport{true}; };
  return cube;
}

}  // namespace

const Machine& machine() {
  static const Machine cube = cube_machine();
  return cube;
}

}  // namespace npusim::cube
