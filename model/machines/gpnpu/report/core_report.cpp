#include "machines/gpnpu/report/core_report.hpp"

#include <fmt/format.h>

#include "core/containers.hpp"

namespace npusim::gpnpu {
namespace {

/// Cycles by owner on one `core` of a split frame, or without a `core` in the run's breakdown.
Owned owned_in(const Statistics& statistics, const Parameters& chip, std::optional<int64_t> core) {
  Owned owned;
  Cycles idle = statistics.cycles("cycles");
  const bool has_worked = !core || statistics.has(fmt::format("chip.core{}.mac", *core));
  for (const Category category : has_worked ? categories_on(chip) : std::vector<Category>{}) {
    const std::vector<Owner> owners = owners_in(category);
    const std::string prefix = core                ? fmt::format("chip.core{}.", *core)
                               : owners.size() > 1 ? "chip."
                                                   : std::string(kCategoryPrefix);
    for (const Owner owner : owners) {
      const Cycles cycles = statistics.cycles(prefix + std::string(name_of(owner).name));
      owned.at(static_cast<size_t>(owner)) = cycles;
      idle -= cycles;
    }
  }
  owned.at(static_cast<size_t>(Owner::idle)) = idle;
  return owned;
}

Cycles issuing_in(const Owned& owned) {
  return cycles_of(owned, Owner::compute) + cycles_of(owned, Owner::data_array) +
         cycles_of(owned, Owner::mac);
}

/// A core that has no share of any region waits for the others too.
Cycles imbalance_in(const Owned& owned) {
  return cycles_of(owned, Owner::imbalance) + cycles_of(owned, Owner::idle);
}

}  // namespace

void add_parts_of_waits(Result& result, const Parameters& chip) {
  const Owned owned = owned_in(result.statistics, chip, std::nullopt);
  for (const Category category : categories_on(chip)) {
    const std::vector<Owner> owners = owners_in(category);
    if (owners.size() == 1) continue;
    result.parts[std::string(name_of(category).name)] = mapped(owners, [&](Owner owner) {
      return std::pair(std::string(name_of(owner).name), cycles_of(owned, owner));
    });
  }
}

Owned cycles_of_a_batch(const Statistics& statistics, const Parameters& chip) {
  if (!chip.splits_frames()) return owned_in(statistics, chip, std::nullopt);
  Owned sum;
  for (int64_t core = 0; core < chip.cores; ++core) {
    const Owned own = owned_in(statistics, chip, core);
    std::transform(sum.begin(), sum.end(), own.begin(), sum.begin(), std::plus<>());
  }
  return sum;
}

void add_cores(Result& result, const Parameters& chip) {
  Table table{"cores",
              {{"core", "Core", Style::count},
               {"busy_ms", "Busy, ms", Style::number},
               {"issuing", "Issuing", Style::count},
               {"data_ocm", "data_ocm", Style::count},
               {"data_external", "data_external", Style::count},
               {"data_link", "data_link", Style::count},
               {"imbalance", "imbalance", Style::count}}};
  for (int64_t core = 0; core < chip.cores; ++core) {
    const Owned owned = owned_in(result.statistics, chip, core);
    table.add_row({{"core", core},
                   {"busy_ms", 1e3 * seconds(result.cycles - imbalance_in(owned), chip.clock)},
                   {"issuing", issuing_in(owned).count()},
                   {"data_ocm", cycles_of(owned, Category::data_ocm).count()},
                   {"data_external", cycles_of(owned, Category::data_external).count()},
                   {"data_link", cycles_of(owned, Category::data_link).count()},
                   {"imbalance", imbalance_in(owned).count()}});
  }
  result.tables.push_back(std::move(table));
  const Owned all = cycles_of_a_batch(result.statistics, chip);
  const double cycles = result.cycles.real() * real(chip.cores);
  append(result.figures, {{{"multicore.imbalance", "Lost to imbalance", Style::percent},
                           imbalance_in(all).real() / cycles},
                          {{"multicore.link_wait", "Lost to the link", Style::percent},
                           cycles_of(all, Category::data_link).real() / cycles}});
}

Bytes link_bytes_in(const Statistics& statistics) {
  return statistics.bytes("chip.link.gathered_bytes") + statistics.bytes("chip.link.weight_bytes") +
         statistics.bytes("chip.link.signal_bytes");
}

void add_link(Result& result, const Config& config) {
  const Statistics& all = result.statistics;
  const Bytes gathered = all.bytes("chip.link.gathered_bytes");
  const Bytes weights = all.bytes("chip.link.weight_bytes");
  const double busy = all.number("chip.link.busy") / result.cycles.real();
  append(result.figures,
         {{{"multicore.link_summary", "Link", Style::text},
           fmt::format("{} of halos and gathers, {} of weights; busy {} of the time",
                       to_text(gathered), to_text(weights), to_text(busy, Style::percent))},
          datum("multicore.link_bytes", link_bytes_in(all).count()),
          datum("multicore.gathered_bytes", gathered.count()),
          datum("multicore.shared_weight_bytes", weights.count()),
          datum("multicore.link_busy", busy)});
  if (config.count("cores") == 1) return;
  const auto stated = [&](std::string_view key) {
    return fmt::format("{}, {}", config.text(key), name_of(config.setting(key).origin));
  };
  result.notes.push_back(fmt::format(
      "The link between the OCMs is assumed to be one bus, with a rate ({}) and a latency ({}) "
      "that no vendor publishes. No gain from splitting was validated. Traffic counts all cores.",
      stated("multicore.link_bandwidth"), stated("multicore.link_latency")));
}

double of_last_core(const Statistics& job, const Parameters& chip, std::string_view name) {
  const auto read = [&](int64_t core, std::string_view statistic) {
    return job.number(fmt::format("chip.core{}.{}", core, statistic));
  };
  int64_t core = 0;
  while (core + 1 < chip.batches_at_once() &&
         read(core, "sequencer.finished_at") < job.number("cycles"))
    ++core;
  return read(core, name);
}

}  // namespace npusim::gpnpu
