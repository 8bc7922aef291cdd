// What the check of unset values does at each instruction of a program.
#pragma once

#include <deque>

#include "executive/checks/unset_registers.h"

namespace lanewise::executive::checks {

class UnsetPlan {
 public:
  enum class Role : u8 {
    none,
    lanewise,    ///< Each lane's results depend on its own inputs.
    across,      ///< They may depend on any lane's.
    collective,  ///< The same, among the members that the first input names.
    product,     ///< The same, and on the shared or tensor memory that it touches.
    stand_in,    ///< Its result is unset.
    opaque,      ///< Its results count as set.
    load,
    store,
    update,
    scatter,  ///< It writes the global memory that it touches.
    fill,     ///< It writes memory with what is set.
  };

  struct Row {
    u32 first = 0;
    /// Its slots: what must be set because it steers the op, the other inputs, and the results.
    u16 steering = 0, inputs = 0, results = 0;
    Role role = Role::none;
    bool in_all_lanes = false;  ///< It writes inactive lanes too, or keeps what it does not write.
    bool scalar = false;
    u32 run = 0;  ///< The number of the run that starts here, counted from 1.

    [[nodiscard]] u64 lanes_read(const Frame& frame) const {
      return scalar ? ~u64{0} : frame.active;
    }
  };

  /// Instructions that follow one another under one mask. If all that they read is set, so is all
  /// that they write, and one look at the first does for all.
  struct Run {
    u32 begin, end;
    Places read, written;
  };

  /// Shows each guard in a `mark`, since an instruction that no lane passes is not shown at all.
  static void show_guards(ir::Kernel& kernel);

  UnsetPlan(const ir::Kernel& kernel, std::vector<Interest>& interests);
  void place(const Program& program);

  [[nodiscard]] Slots steering(const Row& row) const { return {&slots_[row.first], row.steering}; }
  [[nodiscard]] Slots inputs(const Row& row) const {
    return {&slots_[row.first + row.steering], row.inputs};
  }
  [[nodiscard]] Slots results(const Row& row) const {
    return {&slots_[row.first + row.steering + row.inputs], row.results};
  }

  std::vector<Row> rows;
  std::vector<Run> runs;
  u32 pinned_lane_bytes = 0;
  bool has_tensor_memory = false;

 private:
  // See unset_runs.cpp.
  void find_runs(const ir::Kernel& kernel, std::vector<Interest>& interests);
  void place_runs(const Program& program);

  std::vector<Slot> slots_;
  std::deque<std::vector<u32>> offsets_;  ///< Of the runs' places.
};

}  // namespace lanewise::executive::checks
