// Lowers one kernel and every function it can call into one run of code.
//
// Each function has its own registers and a frame in local memory. A frame starts with the
// caller's frame pointer and the number of the call site; results, parameters and local variables
// follow. A call that may come back to its own function saves that function's live registers.
#pragma once

#include <map>

#include "parser/ptx/module_lowering.h"

namespace lanewise::parser::ptx {

constexpr u32 frame_header_bytes = 8;

/// The code of one function, and what linking it needs.
struct Routine {
  ir::Operand entry;
  std::vector<ir::Operand> return_sites;
  std::vector<ir::Instruction> code;
  std::vector<u32> callees;
  u32 first_register = 0, end_register = 0;
  Layout frame;
  ir::Operand frame_size;  ///< A register that linking sets.
  ir::Operand return_to;   ///< The register that the function's last jump reads.
};

class KernelLowering {
 public:
  KernelLowering(ModuleLowering& module, u32 function);
  ir::Kernel run() &&;

  /// The routine of a function that has a body. It is lowered later if it is new.
  Routine& routine(u32 function);
  /// The address of a .shared variable.
  ir::Value shared_address(const Declaration& declaration);
  /// Adds the rank of the block to an address in its shared memory, if addresses have one.
  ir::Value ranked(const ir::Value& address);
  /// Notes that the stack can grow by more than its frames.
  void use_dynamic_stack() { dynamic_stack_ = true; }
  /// Ends the launch if the stack pointer is past the end of the stack.
  void check_stack();
  [[nodiscard]] bool is_root(u32 function) const { return function == root_; }

  ModuleLowering& module;
  ir::Kernel kernel;
  ir::Builder ir;
  ir::Operand stack_pointer, frame_pointer;
  ir::Operand call_site;   ///< Passes the caller's index among the callee's return sites.
  ir::Operand carry;       ///< The condition code of add.cc and its kin.
  unsigned cta_group = 0;  ///< Of the tcgen05 instructions so far.

 private:
  /// Returns false for any other directive.
  bool read_cluster_directive(const Expression& directive);
  void read_directives();
  void save_registers_in_recursion();
  void mark_polling_calls(std::span<const u32> callees_first);
  void size_stack(std::span<const u32> callees_first);
  void link();

  u32 root_;
  std::map<u32, Routine> routines_;
  std::vector<u32> pending_;
  Layout shared_;
  std::map<const Variable*, u64> shared_offsets_;
  ir::Operand dynamic_shared_, stack_size_;  ///< Registers that linking sets.
  bool dynamic_stack_ = false;
};

}  // namespace lanewise::parser::ptx
