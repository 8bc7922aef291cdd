// Turns an op's lane function, which Clang built from executive/semantics/, into code for a wave.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <array>
#include <map>
#include <span>

#include "ir/instruction.h"

namespace lanewise::executive::jit {

/// lane_functions.cpp, as bitcode.
std::string_view lane_bitcode();

class LaneFunctions {
 public:
  explicit LaneFunctions(llvm::LLVMContext& context);

  /// Null if the op has no lane function, or one that loops or calls.
  const llvm::Function* find(const ir::Instruction& instruction);
  /// About how many operations that function has under the instruction's mode, or 0 if there is
  /// none.
  unsigned size(const ir::Instruction& instruction);

 private:
  std::unique_ptr<llvm::Module> module_;
  std::map<std::pair<std::string, ir::Type>, const llvm::Function*> found_;
  std::map<std::pair<const llvm::Function*, u32>, unsigned> sizes_;
};

/// Emits a function's work as straight code. Each input and result is a vector of words, or one
/// word if it is the same in every lane; what depends on no vector is computed once.
/// With `numbers`, it takes each result of the host's arithmetic not to be NaN, and lists it there.
std::array<llvm::Value*, 3> widen(llvm::IRBuilder<>& builder, const llvm::Function& function,
                                  ir::Mode mode, std::span<llvm::Value* const> inputs,
                                  unsigned lanes, std::vector<llvm::Value*>* numbers);

}  // namespace lanewise::executive::jit
