// The check of unset values: none reaches global memory, an address or a branch.
#pragma once

#include "executive/checks/unset_memory.h"
#include "executive/checks/unset_plan.h"

namespace lanewise::executive::checks {

class UnsetCheck {
 public:
  UnsetCheck(const UnsetPlan& plan, const Cluster& cluster, Log& log);

  void start();
  void before(const Frame& frame, Footprint& footprint) {
    const UnsetPlan::Row& row = plan_.rows[frame.step->instruction];
    UnsetRegisters& registers = registers_of(frame.wave);
    if (row.role == UnsetPlan::Role::lanewise &&
        (registers.lanes_of(plan_.inputs(row)) & row.lanes_read(frame)) == 0) [[likely]] {
      return registers.clear(plan_.results(row), ~frame.active);
    }
    if (row.role != UnsetPlan::Role::none) follow(frame, row, footprint);
  }
  void after(const Frame& frame);
  void touched(const Frame& frame, const Patch& patch);
  /// An op is running on copies of its operands, so its events do not count.
  [[nodiscard]] bool is_rehearsing() const { return rehearsing_; }

 private:
  using Row = UnsetPlan::Row;

  UnsetRegisters& registers_of(const Wave& wave) {
    return waves_[wave.block.rank * block_waves_ + wave.index];
  }
  void follow(const Frame& frame, const Row& row, Footprint& footprint);
  void check_steering(const Frame& frame, const Row& row);
  void compute(const Frame& frame, const Row& row, u64 unset);
  void exchange(const Frame& frame, const Row& row);
  void load(const Frame& frame, const Row& row, Footprint& footprint);
  void store(const Frame& frame, const Row& row, Footprint& footprint);
  void update(const Frame& frame, const Row& row, Footprint& footprint);
  u64 unset_data(const Frame& frame, const Row& row);
  /// Holds the bytes of a read that are unset. The first such read gives `born_`.
  void hold_unset(const Frame& frame, const Patch& patch);
  void read_held(const Frame& frame, const Row& row);
  void report(const Frame& frame, const Birth& birth, u64 lanes, std::string_view reached);

  const UnsetPlan& plan_;
  const Cluster& cluster_;
  Log& log_;
  const u32 block_waves_;
  std::vector<UnsetRegisters> waves_;
  UnsetMemory memory_;
  Storage scratch_;
  Birth born_{};
  bool rehearsing_ = false;
};

}  // namespace lanewise::executive::checks
