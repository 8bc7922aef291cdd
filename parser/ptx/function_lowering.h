// Lowers the body of one kernel or function.
#pragma once

#include "parser/ptx/fusion.h"
#include "parser/ptx/kernel_lowering.h"

namespace lanewise::parser::ptx {

/// Where a function's results and parameters lie in its frame.
struct Slot {
  Declaration declaration;
  s32 offset;
};
std::vector<Slot> frame_slots(const Signature& signature, const SourceText& source);

class FunctionLowering {
 public:
  FunctionLowering(KernelLowering& kernel, u32 function);
  void run();

  /// Returns null if there is no such name.
  Symbol* find(std::string_view name) { return scopes_.back().find(name); }
  /// The registers of one element of a register symbol.
  ir::Value registers(Symbol& symbol, unsigned element = 0);
  /// The local address of this function's frame.
  [[nodiscard]] ir::Operand frame_base() const;
  /// Emits what `ret` does.
  void leave();

  KernelLowering& kernel;
  ModuleLowering& module;
  ir::Builder& ir;
  const Function& function;
  Routine& routine;
  Fusion fusion;
  std::vector<Modifier> modifiers;  ///< Of the instruction that is being lowered.

 private:
  Symbol& add(std::string_view name, u32 offset, const Symbol& symbol);
  void declare_kernel_parameters();
  void enter_function();
  void finish_function();
  void declare(const Variable& variable);
  void lower(const Statement& statement);

  std::deque<Scope> scopes_;
  std::vector<Slot> slots_;
  ir::Operand epilogue_;
};

}  // namespace lanewise::parser::ptx
