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
    if (row.run == 0) return follow(frame, row, footprint);
    const UnsetPlan::Run& run = plan_.runs[row.run - 1];
    if (!registers.are_set(run.read, frame.active)) [[unlikely]]
      return run_ahead(frame, run, footprint);
    registers.clear(run.written, ~frame.active);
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
  void run_ahead(const Frame& frame, const UnsetPlan::Run& run, Footprint& footprint);
  void write_touched(const Frame& frame, const Row& row);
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
  std::vector<std::pair<u32*, u32>> undo_;  ///< Of `run_ahead`: a register, and its words.
  std::vector<u32> old_words_;
  std::vector<Patch> written_;  ///< The tensor memory that this instruction has touched so.
  Birth born_{};
  bool rehearsing_ = false;
};

}  // namespace lanewise::executive::checks
