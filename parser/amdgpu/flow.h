// Finds and decodes the code that a kernel can reach, and what is known where paths meet.
#pragma once

#include <map>
#include <set>

#include "parser/amdgpu/known_state.h"

namespace lanewise::parser::amdgpu {

/// Of all the kernels of a module together, each with its own copy of the functions it calls.
constexpr u64 most_instructions = 1 << 22;

/// Where control may go after an instruction.
struct Exits {
  bool falls_through = true;
  std::optional<u32> target;
  bool computed = false;  ///< It may jump to an address that is known only at run time.
  bool calls = false;     ///< A computed jump may come back to the next instruction.
};

/// `state` is what is known before the instruction, and `next` is the address after it.
Exits exits_of(const Decoded& instruction, u32 next, const KnownState& state);

class Flow {
 public:
  Flow(const CodeObject& object, const Descriptor& descriptor, u64 budget);

  struct Reached {
    Decoded instruction;
    u32 head;  ///< The last of `heads` that leads straight to it.
  };
  std::map<u32, Reached> instructions;
  std::map<u32, KnownState> heads;  ///< The entry, and every target of a jump.
  std::set<u32> computed_targets;
  bool may_call_any = false;  ///< Some functions were included only because they might be called.

 private:
  void reach(u32 address, const KnownState& state);
  void walk(u32 head);
  const Decoded& instruction_at(u32 address, u32 head);
  void note_target(u64 address);
  void reach_computed_targets();
  void jump_computed(const Decoded& instruction, const KnownState& state);

  const CodeObject& object_;
  u64 budget_;
  std::set<u32> pending_;
  std::vector<u32> stale_targets_;  ///< Computed targets that `computed_state_` has yet to reach.
  std::optional<KnownState> computed_state_;  ///< After any computed jump.
};

}  // namespace lanewise::parser::amdgpu
