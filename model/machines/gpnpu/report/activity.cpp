#include "machines/gpnpu/report/activity.hpp"

namespace npusim::gpnpu {
namespace {

using Basis = OperatorAccounts::Basis;

/// The part of `compute` that these operators' ALU instructions belong to.
double Activity::*alu_part_of(const Graph& graph, const std::vector<NodeId>& nodes) {
  const auto any = [&](auto test) {
    return any_of(nodes, [&](NodeId id) { return test(graph.node(id)); });
  };
  if (any([](const Node& node) { return node.is("TopK"); })) return &Activity::other_alu;
  if (any([](const Node& node) { return node.is(Family::softmax); })) return &Activity::softmax;
  const bool is_activation = !any([](const Node& node) { return !node.is(Family::elementwise); }) &&
                             any([&](const Node& node) {
                               return graph.variable_inputs(node).size() == 1 &&
                                      !node.is_any({"Add", "Sub", "Mul", "Div", "Cast"});
                             });
  return is_activation ? &Activity::activations : &Activity::other_alu;
}

class RegionAccountant {
 public:
  RegionAccountant(const JobRun<Program>& run, int64_t rank, const RegionLabel& label,
                   const Parameters& chip, OperatorAccounts* accounts)
      : run_(run), rank_(rank), label_(label), chip_(chip), accounts_(accounts) {}

  void add_launch(size_t step) {
    const double cycles = simulated(Category::compute, step);
    activity.control += cycles;
    bill(label_.stages[0][0], Basis::macs, Category::compute, cycles);
    bill_stalls(label_.stages[0][0], step);
  }

  void add_stage(const std::vector<Work>& works, size_t step) {
    IssueCycles priced;
    for (const Work& work : works) {
      const IssueCycles own = price(work);
      priced = {priced.mac + own.mac, priced.compute + own.compute,
                priced.data_array + own.data_array};
    }
    // Simulated cycles over those of one run. This is the region's number of runs, but for the
    // rounding of instruction blocks to whole cycles.
    const auto runs = [&](Category category, double once) {
      return once > 0 ? simulated(category, step) / once : 0;
    };
    const IssueCycles scale{runs(Category::mac, priced.mac),
                            runs(Category::compute, priced.compute),
                            runs(Category::data_array, priced.data_array)};
    for (const Work& work : works) add_work(work, scale);
    bill_stalls(works[0], step);
  }

  Activity activity;

 private:
  double simulated(Category category, size_t step) const {
    if (rank_ == 0) return run_.statistics.category(static_cast<size_t>(category), step);
    return run_.statistics.number(fmt::format("chip.core{}.{}", rank_, name_of(category).name),
                                  step);
  }

  void bill_stalls(const Work& work, size_t step) {
    if (accounts_ == nullptr) return;
    for (const Category category : categories_on(chip_)) {
      if (category >= Category::data_external)
        bill(work, Basis::macs, category, simulated(category, step));
    }
  }

  IssueCycles price(const Work& work) const {
    IssueCycles cycles = issue_cycles(work.instructions, work.precision, chip_);
    cycles.compute = std::max(cycles.compute, 0.0) + work.blocks * chip_.loop_cycles;
    return cycles;
  }

  void bill(const Work& work, Basis basis, Category category, double cycles) {
    if (cycles <= 0 || accounts_ == nullptr) return;
    // Only the copy of an input to an output is no operator's work.
    if (work.nodes.empty() && copy_.empty()) copy_ = {accounts_->open("(copy)", "Copy", "copy")};
    accounts_->bill(work.nodes.empty() ? copy_ : run_.job.in_source(work.nodes), basis,
                    static_cast<size_t>(category), cycles);
  }

  void add_work(const Work& work, const IssueCycles& scale) {
    const IssueCycles once = price(work);
    const IssueCycles cycles{once.mac * scale.mac, once.compute * scale.compute,
                             once.data_array * scale.data_array};
    const double requantizing =
        work.instructions.requantize * chip_.requantize_cycles * scale.compute;
    const double controlling = work.blocks * chip_.loop_cycles * scale.compute;
    const double alu = std::max(cycles.compute - requantizing - controlling, 0.0);
    activity.requantization += requantizing;
    activity.control += controlling;
    activity.*alu_part_of(run_.job.workload.graph, work.nodes) += alu;
    bill(work, Basis::macs, Category::mac, cycles.mac);
    bill(work, Basis::macs, Category::data_array, cycles.data_array);
    bill(work, Basis::macs, Category::compute, cycles.compute - alu);
    bill(work, Basis::arithmetic, Category::compute, alu);

    const double slots = work.instructions.mac * scale.mac;
    activity.drain += work.instructions.drain * chip_.drain_cycles * scale.mac;
    activity.wide_numbers += slots * (cycles_per_mac(work.precision, chip_) - 1);
    activity.idle_pes += slots * (1 - work.occupied);
    activity.recomputed_halos += slots * (work.occupied - work.useful);
    activity.useful_pes += slots * work.useful;
    activity.issuing += cycles.total();
    activity.useful += cycles.total() * work.useful;
    activity.working += cycles.total() * work.occupied;
    activity.working_on_alu += cycles.compute * work.occupied;
    activity.working_on_moves += cycles.data_array * work.occupied;
  }

  const JobRun<Program>& run_;
  int64_t rank_;
  const RegionLabel& label_;
  const Parameters& chip_;
  OperatorAccounts* accounts_;
  std::vector<NodeId> copy_;
};

}  // namespace

Activity& Activity::operator+=(const Activity& other) {
  for (const auto part :
       {&Activity::requantization, &Activity::activations, &Activity::softmax, &Activity::control,
        &Activity::other_alu, &Activity::drain, &Activity::wide_numbers, &Activity::idle_pes,
        &Activity::recomputed_halos, &Activity::useful_pes, &Activity::issuing, &Activity::useful,
        &Activity::working, &Activity::working_on_alu, &Activity::working_on_moves})
    this->*part += other.*part;
  return *this;
}

CycleCounts Activity::compute_parts() const {
  return rounded_to_their_sum({{"requantization", requantization},
                               {"activations", activations},
                               {"softmax", softmax},
                               {"control", control},
                               {"other", other_alu}});
}

std::vector<Activity> activities_of(const JobRun<Program>& run, int64_t rank,
                                    const Parameters& chip, OperatorAccounts* accounts) {
  size_t step = 0;
  return mapped(run.program.of_rank(rank).labels, [&](const RegionLabel& label) {
    RegionAccountant accountant(run, rank, label, chip, accounts);
    if (!label.stages.empty()) accountant.add_launch(step);
    ++step;
    for (const std::vector<Work>& works : label.stages) accountant.add_stage(works, step++);
    return accountant.activity;
  });
}

std::vector<Activity> with_partners(std::vector<Activity> activities, const JobRun<Program>& run,
                                    const Parameters& chip) {
  for (int64_t rank = 1; rank < run.program.team_size(); ++rank) {
    const std::vector<Activity> own = activities_of(run, rank, chip, nullptr);
    for (size_t i = 0; i < own.size(); ++i) activities[i] += own[i];
  }
  return activities;
}

Table utilization_walk(const Owned& owned, const Activity& activity, double least_cycles) {
  Table table{"utilization_walk",
              {{"step", "", Style::hidden},
               {"title", "From 100% to the utilization"},
               {"lost", "Lost", Style::percent},
               {"left", "Left", Style::percent}}};
  const double cycles = std::accumulate(owned.begin(), owned.end(), Cycles()).real();
  double left = 1;
  const auto lose = [&](const char* step, const char* title, double lost_cycles) {
    if (std::abs(lost_cycles) < 0.5) return;
    left -= lost_cycles / cycles;
    if (std::abs(left * cycles) < 0.5) left = 0;
    table.add_row(
        {{"step", step}, {"title", title}, {"lost", lost_cycles / cycles}, {"left", left}});
  };
  const auto of = [&](auto part) { return cycles_of(owned, part).real(); };
  lose("unused_cores", "Cores with no share of any region", of(Owner::idle));
  lose("imbalance", "Waiting for other cores", of(Owner::imbalance));
  lose("link_wait", "Waiting for the link", of(Category::data_link));
  lose("ddr_wait", "Waiting for DDR", of(Owner::data_external));
  lose("load_wait", "Waiting for tiles to load", of(Owner::load_wait));
  lose("store_wait", "Waiting for tiles to be stored", of(Owner::store_wait));
  lose("broadcast_wait", "Waiting for the weight broadcast", of(Owner::broadcast_wait));
  lose("alu", "ALU work and control", of(Owner::compute));
  lose("data_array", "Moving data among PEs", of(Owner::data_array));
  lose("drain", "Draining after dot products", activity.drain);
  lose("wide_numbers", "16-bit numbers", activity.wide_numbers);
  lose("idle_pes", "Idle PEs", activity.idle_pes);
  lose("recomputed_halos", "Recomputed halos", activity.recomputed_halos);
  lose("idle_lanes", "Idle MAC lanes", activity.useful_pes - least_cycles);
  return table;
}

}  // namespace npusim::gpnpu
