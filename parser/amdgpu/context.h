// What a row's lowering function works with: one instruction's operands as IR, and the builder.
#pragma once

#include <bitset>

#include "ir/builder.h"
#include "ir/ops/bits.inc"
#include "parser/amdgpu/mode_register.h"
#include "parser/amdgpu/operand.h"

namespace lanewise::parser::amdgpu {

class KernelLowering;

using ir::Operand;
using ir::Type;
using ir::Value;
namespace op = ir::op;

/// It starts with no guard, and makes scalar ops only for a scalar encoding.
class Context : public ir::Builder {
 public:
  Context(KernelLowering& lowering, const Decoded& decoded, u32 at);

  /// Reading a modifier consumes it. One that is set and that nothing consumed fails the load.
  u32 field(Field which);
  [[nodiscard]] const Opcode& row() const { return *instruction.opcode; }
  [[nodiscard]] Chip chip() const;

  // Operands by their position among the row's sources or results, with no modifier applied. They
  // are the registers themselves, so a result may be read too, and may overlap a source. One of
  // type `mask` is one mask operand; a number is a constant.
  Value source(unsigned index);
  Value result(unsigned index = 0);
  /// The same for any number of words. A `mask` gives its two scalar words.
  std::vector<Operand> source_words(unsigned index);
  std::vector<Operand> result_words(unsigned index = 0);
  /// The registers of a source that the instruction also writes.
  std::vector<Operand> written_source(unsigned index);
  /// An operand of a memory access. It has no words if it is `off`.
  Value read(Slot::Role role);
  /// Null if the instruction has no such operand.
  [[nodiscard]] const Slot* slot(Slot::Role role, unsigned index = 0) const;

  /// Scalar registers by operand code, such as `code::exec`; reading may give a known value
  /// instead. After an instruction that asked to write EXEC, its lanes become the active ones.
  Value scalars(u32 first, unsigned words = 1);
  Value written_scalars(u32 first, unsigned words = 1);
  /// A pair of scalar registers as a mask operand.
  static Operand as_mask(Operand low) { return {Operand::Kind::mask, low.value}; }

  Operand scc();

  /// A field of MODE. The instruction is refused if it may differ from run to run.
  [[nodiscard]] u32 mode(BitField which) const;
  /// MODE's rounding and denormal rules for a type, with `NanRule::propagate`.
  [[nodiscard]] ir::Mode float_mode(Type type) const;

  /// Makes the kernel unloadable, naming this instruction and its place. It is legal code.
  [[noreturn]] static void unsupported(std::string_view why);
  /// Fails the module's load, naming this instruction and its place.
  [[noreturn]] static void invalid(std::string_view why);

  /// Lowers the instruction.
  void run();

  KernelLowering& lowering;
  const Decoded& instruction;
  const u32 address;  ///< In the code object.

 private:
  /// A temporary that stands for the VGPR at `first` plus M0's index, until the instruction ends.
  struct IndexedResult {
    u32 first;
    Operand value;
  };

  [[nodiscard]] bool is_indexed(const Slot& slot) const;
  Operand indexed_word(u32 first, bool written);
  Operand register_index();
  std::vector<Operand> vgprs_from(u32 first);
  std::vector<Operand> words(const Slot& slot, bool written);
  std::vector<Operand> special_words(u32 operand, const OperandType& type);
  Value value(const Slot& slot, bool written);
  [[nodiscard]] const Slot& required(Slot::Role role, unsigned index) const;
  void check_modifiers() const;
  /// Makes scalar ops with no guard, whatever the lowering has set.
  ir::Builder scalar_builder();

  Slots slots_;
  std::vector<IndexedResult> indexed_results_;
  std::bitset<static_cast<u8>(Field::count)> consumed_;
  bool wrote_exec_ = false;
};

/// The lowering of a hint, a wait or the upkeep of a cache.
inline void no_effect(Context& /*c*/) {}

}  // namespace lanewise::parser::amdgpu
