// One observer runs all checks, so that an instruction costs one call and is located once.
#include "executive/checks/checks.h"

#include <mutex>
#include <optional>

#include "executive/checks/machine_check.h"
#include "executive/checks/memory_check.h"
#include "executive/checks/product_check.h"
#include "executive/checks/unset_check.h"

namespace lanewise::executive::checks {
namespace {

struct Plan {
  /// Which checks look at an instruction before it runs.
  enum Duty : u8 { of_machine = 1, of_products = 2, of_memory = 4, of_unset = 8 };

  Selection selection;
  std::optional<MachinePlan> machine;
  std::optional<ProductPlan> products;
  std::optional<MemoryPlan> memory;
  std::optional<UnsetPlan> unset;
  std::vector<u8> duties;
  std::vector<Shape> shapes;
};

class LaunchChecks final : public Observation {
 public:
  LaunchChecks(const Plan& plan, const Launch& launch) : plan(plan), log_(launch) {
    if (plan.memory) memory.emplace(*plan.memory, launch);
  }

  std::unique_ptr<Watcher> watch(Cluster& cluster) override;
  std::vector<Finding> finish() override { return log_.take(); }

  void collect(Log&& log) {
    const std::scoped_lock lock(lock_);
    log_.merge(std::move(log));
  }

  const Plan& plan;
  std::optional<LaunchMemory> memory;

 private:
  std::mutex lock_;
  Log log_;
};

class ClusterChecks final : public Watcher {
 public:
  ClusterChecks(LaunchChecks& launch, const Cluster& cluster)
      : launch_(launch), plan_(launch.plan), log_(cluster.launch), footprint_(plan_.shapes) {
    const std::size_t waves = cluster.blocks.size() * cluster.blocks[0]->waves.size();
    if (plan_.machine) machine_.emplace(*plan_.machine, waves, log_);
    if (plan_.products) products_.emplace(*plan_.products, waves, log_);
    if (plan_.memory)
      memory_.emplace(*plan_.memory, *launch.memory, cluster, plan_.selection, log_);
    if (plan_.unset) unset_.emplace(*plan_.unset, cluster, log_);
  }
  ~ClusterChecks() override { launch_.collect(std::move(log_)); }

  void start(u64 rank) override {
    if (machine_) machine_->start();
    if (products_) products_->start();
    if (memory_) memory_->start(rank);
    if (unset_) unset_->start();
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): a duty has its check.
  void before(const Frame& frame) override {
    u8 duties = plan_.duties[frame.step->instruction];
    if ((duties & Plan::of_memory) != 0 && memory_->ignores(frame.step->instruction))
      duties ^= Plan::of_memory;
    footprint_.reset();
    if ((duties & ~Plan::of_unset) != 0) check_order(frame, duties);
    if ((duties & Plan::of_unset) != 0) unset_->before(frame, footprint_);
  }

  [[gnu::noinline]] void check_order(const Frame& frame, u8 duties) {
    const Counters* counters = machine_ ? &machine_->counters(frame.wave) : nullptr;
    if ((duties & Plan::of_machine) != 0 &&
        machine_->before(frame, *plan_.machine->starts[frame.step->instruction])) {
      HappensBefore::retire(memory_->order.state_of(frame.wave), *counters);
    }
    if ((duties & Plan::of_products) != 0) products_->before(frame);
    if ((duties & Plan::of_memory) != 0) memory_->before(frame, footprint_, counters);
  }
  // NOLINTEND(bugprone-unchecked-optional-access)

  void after(const Frame& frame) override {
    if (footprint_.has_units()) show(frame, footprint_.take_units());
    if (memory_) memory_->after(frame, footprint_);
    if (unset_) unset_->after(frame);
  }

  void touched(const Frame& frame, const Touch& touch) override {
    if (unset_ && unset_->is_rehearsing()) return;
    if (footprint_.add_unit(touch)) return;
    if (footprint_.has_units()) show(frame, footprint_.take_units());
    const Patch* patch = footprint_.patch_of(frame, touch);
    if (patch != nullptr && !footprint_.start_units(frame, *patch)) show(frame, *patch);
  }

  void arrived(const Frame& frame, u32 barrier) override {
    if (memory_) memory_->arrived(frame, barrier);
  }
  void barrier_completed(Block& block, u32 barrier, u32 waiting, bool whole) override {
    if (memory_) memory_->barrier_completed(block, barrier, waiting, whole);
  }
  void cluster_barrier_completed() override {
    if (memory_) memory_->order.complete_cluster_barrier();
  }
  void mbarrier_changed(const Frame& frame, const std::byte* mbarrier, bool completed) override {
    if (memory_) memory_->mbarrier_changed(frame, mbarrier, completed);
  }

 private:
  void show(const Frame& frame, const Patch& patch) {
    if (memory_) memory_->touched(frame, patch);
    if (unset_) unset_->touched(frame, patch);
  }

  LaunchChecks& launch_;
  const Plan& plan_;
  Log log_;
  Footprint footprint_;
  std::optional<MachineCheck> machine_;
  std::optional<ProductCheck> products_;
  std::optional<MemoryCheck> memory_;
  std::optional<UnsetCheck> unset_;
};

std::unique_ptr<Watcher> LaunchChecks::watch(Cluster& cluster) {
  return std::make_unique<ClusterChecks>(*this, cluster);
}

class Checks final : public Observer {
 public:
  explicit Checks(Selection selection) { plan_.selection = selection; }

  void adapt(ir::Kernel& kernel) override {
    if (kernel.machine) MachinePlan::mark_starts(kernel);
    if (plan_.selection.unset) UnsetPlan::show_guards(kernel);
  }

  std::vector<Interest> plan(const ir::Kernel& kernel) override {
    const auto [race, wait, unset] = plan_.selection;
    std::vector<Interest> all(kernel.code.size()), own;
    plan_.duties.resize(all.size());
    const auto add = [&](Plan::Duty duty, auto& plan, const auto&... options) {
      own.assign(all.size(), {});
      plan.emplace(kernel, options..., own);
      for (std::size_t at = 0; at < all.size(); ++at) {
        if (own[at].before) plan_.duties[at] |= duty;
        all[at] = {all[at].before || own[at].before, all[at].after || own[at].after,
                   all[at].whole_wave || own[at].whole_wave};
      }
    };
    if ((race || wait) && kernel.machine) add(Plan::of_machine, plan_.machine, wait);
    if (wait && std::ranges::any_of(kernel.code, is_warpgroup_product))
      add(Plan::of_products, plan_.products);
    if (race || wait)
      add(Plan::of_memory, plan_.memory, plan_.machine && plan_.machine->has_late_reads);
    if (unset) add(Plan::of_unset, plan_.unset);
    plan_.shapes.reserve(all.size());
    for (const ir::Instruction& instruction : kernel.code)
      plan_.shapes.push_back(Shape::of(instruction));
    return all;
  }

  void encoded(const Program& program) override {
    if (plan_.unset) plan_.unset->place(program);
  }

  [[nodiscard]] std::unique_ptr<Observation> begin(const Launch& launch) const override {
    return std::make_unique<LaunchChecks>(plan_, launch);
  }

 private:
  Plan plan_;
};

}  // namespace

Selection Selection::parse(std::string_view text, std::string_view setting) {
  if (text == "all") return {true, true, true};
  Selection selection;
  for (std::string_view rest = text == "none" ? "" : text; !rest.empty();) {
    std::string_view name = take_word(rest, ',');
    name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
    name = name.substr(0, name.find_last_not_of(' ') + 1);
    if (name != "race" && name != "wait" && name != "unset") {
      fail(ErrorKind::invalid_value,
           "{} is '{}', but must be all, none, or some of race, wait and unset with commas between",
           setting, text);
    }
    selection.race |= name == "race";
    selection.wait |= name == "wait";
    selection.unset |= name == "unset";
  }
  return selection;
}

std::unique_ptr<Observer> make_observer(Selection selection) {
  return std::make_unique<Checks>(selection);
}

}  // namespace lanewise::executive::checks
