// What is known of a wave's scalar state at one place, on every path that leads there.
#pragma once

#include "parser/amdgpu/descriptor.h"
#include "parser/amdgpu/mode_register.h"
#include "parser/amdgpu/operand.h"

namespace lanewise::parser::amdgpu {

struct KnownWord {
  enum class Kind : u8 {
    unknown,
    constant,
    parameter,  ///< The word at offset `value` of the parameter block.
    low,        ///< Half of the address at offset `value` from `base`.
    high,
    carry,  ///< Of adding `addend` to the low half of such an address.
  };
  enum class Base : u8 { parameters, image };
  Kind kind = Kind::unknown;
  Base base = Base::parameters;
  u32 value = 0, addend = 0;

  bool operator==(const KnownWord&) const = default;
};

/// The `hwreg` operand of s_getreg and s_setreg.
struct HardwareField {
  static constexpr u32 mode_id = 1;
  u32 id;
  BitField bits;

  explicit HardwareField(const Decoded& instruction);
};

class KnownState {
 public:
  explicit KnownState(const Descriptor& descriptor);

  /// Moves past an instruction. `next` is the address after it.
  void step(const Decoded& instruction, u32 next);
  /// Keeps what `other` knows too. Returns true if anything was forgotten.
  bool meet(const KnownState& other);

  [[nodiscard]] const KnownWord& word(u32 number) const { return words_.at(number); }
  /// The offset from `base` of the address in a pair of registers.
  [[nodiscard]] std::optional<u32> address(u32 first, KnownWord::Base base) const;
  /// The offset in the parameter block that a scalar load reads from, if it is all inside.
  [[nodiscard]] std::optional<u32> loaded_parameter(const Decoded& instruction) const;

  KnownBits mode;
  KnownBits m0;  ///< Register indexing sets only some bits of it.

 private:
  [[nodiscard]] KnownWord source(const Decoded& instruction, Field field, unsigned word = 0) const;
  void set(u32 number, KnownWord value);
  void forget_results(const Decoded& instruction);
  bool add(const Decoded& instruction);
  void change_mode(const Decoded& instruction);

  std::array<KnownWord, code::scalar_registers> words_;
  KnownWord scc_;
  u32 parameter_bytes_;
};

}  // namespace lanewise::parser::amdgpu
