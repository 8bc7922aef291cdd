// What the check of unset values does at each instruction of a program.
#pragma once

#include "executive/checks/unset_registers.h"

namespace lanewise::executive::checks {

class UnsetPlan {
 public:
  enum class Role : u8 {
    none,
    lanewise,    ///< Each lane's results depend on its own inputs.
    across,      ///< They may depend on any lane's.
    collective,  ///< The same, among the members that the first input names.
    product,     ///< The same, and on shared memory.
    stand_in,    ///< Its result is unset.
    opaque,      ///< Its results count as set.
    load,
    store,
    update,
    fill,  ///< It writes memory with what is set.
  };

  struct Row {
    u32 first = 0;
    /// Its slots: what must be set because it steers the op, the other inputs, and the results.
    u16 steering = 0, inputs = 0, results = 0;
    Role role = Role::none;
    bool in_all_lanes = false;  ///< It writes inactive lanes too, or keeps what it does not write.
    bool scalar = false;

    [[nodiscard]] u64 lanes_read(const Frame& frame) const {
      return scalar ? ~u64{0} : frame.active;
    }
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
  u32 pinned_lane_bytes = 0;

 private:
  std::vector<Slot> slots_;
};

}  // namespace lanewise::executive::checks
