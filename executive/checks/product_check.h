// The check of `wgmma`'s registers: its results are used only after a wait.
#pragma once

#include "executive/checks/log.h"

namespace lanewise::executive::checks {

struct ProductPlan {
  static constexpr u32 none = ~u32{0};

  ProductPlan(const ir::Kernel& kernel, std::vector<Interest>& interests);

  /// By register: its number among those that may hold a product's operand or result, or a copy.
  std::vector<u32> places;
  u32 count = 0;
  std::vector<bool> watched;  ///< By instruction.
};

class ProductCheck {
 public:
  ProductCheck(const ProductPlan& plan, std::size_t waves, Log& log)
      : plan_(plan), log_(log), waves_(waves) {}

  void start();
  void before(const Frame& frame);

 private:
  struct Pending {
    u64 group = 0;  ///< Counted from 1.
    u32 origin = 0;
    u64 written_at = 0;  ///< By another instruction: one more than the fences before that.
  };
  struct State {
    std::vector<Pending> registers;
    u64 finished_groups = 0, fences = 0;
    u64 fenced_group = 0;  ///< The one that was open at the last fence.
  };

  void check_fence(const Frame& frame, const State& wave);

  const ProductPlan& plan_;
  Log& log_;
  std::vector<State> waves_;
};

/// Whether it is a `wgmma`.
bool is_warpgroup_product(const ir::Instruction& instruction);

}  // namespace lanewise::executive::checks
