// The instruction tables. Each file in instructions/ has the rows of one family.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/type.h"
#include "parser/amdgpu/encoding.h"

namespace lanewise::parser::amdgpu {

class Context;

enum class Chip : u8 { gfx942 = 1, gfx950 = 2, both = 3 };

constexpr bool includes(Chip chips, Chip chip) {
  return (static_cast<u8>(chips) & static_cast<u8>(chip)) != 0;
}
constexpr std::string_view name(Chip chip) { return chip == Chip::gfx950 ? "gfx950" : "gfx942"; }

/// The chip that runs code for a processor such as "gfx940".
std::optional<Chip> find_chip(std::string_view processor);

/// How a row differs from others of its encoding.
namespace quirk {
constexpr unsigned no_e64 = 1 << 0, no_sdwa = 1 << 1, no_dpp = 1 << 2;
constexpr unsigned plain_only = no_e64 | no_sdwa | no_dpp;  ///< Its name takes no suffix.
constexpr unsigned no_e32_suffix = 1 << 3;
constexpr unsigned op_sel_of_four = 1 << 4;  ///< `op_sel` lists three sources, though it has fewer.
constexpr unsigned mix = 1 << 5;          ///< `neg_hi` is written as abs, and `op_sel_hi` starts 0.
constexpr unsigned truth_table = 1 << 6;  ///< It has `bitop3`, and no abs, neg or omod.
constexpr unsigned op_sel_as_flags = 1 << 7;  ///< Bits 0 and 1 are written fi and bound_ctrl.
constexpr unsigned blgp_as_neg = 1 << 8;
constexpr unsigned sized_by_format = 1 << 9;  ///< cbsz and blgp give the widths of src0 and src1.
constexpr unsigned sparse = 1 << 10;          ///< src2 is an index, always in a VGPR.
constexpr unsigned no_address = 1 << 11;      ///< A memory encoding with only the row's operands.
constexpr unsigned two_offsets = 1 << 12;
constexpr unsigned atomic = 1 << 13;   ///< It has its result only if sc0 is set.
constexpr unsigned swizzle = 1 << 14;  ///< Its offset is a pattern of lanes.
constexpr unsigned gds = 1 << 15;      ///< It is always written with `gds`.
constexpr unsigned to_lds = 1 << 16;   ///< A buffer load that may have `lds` in place of a result.
constexpr unsigned no_dst_sel = 1 << 17;  ///< Its SDWA form is written without dst_sel, dst_unused.
}  // namespace quirk

/// What the results of an instruction rest on. No AMD GPU has been compared.
enum class Basis : u8 {
  manual,
  published_model,  ///< A model that others fitted to hardware.
  error_bound,      ///< The manual gives only a bound, and the result is within it.
  assumed,          ///< The manual leaves something open.
  privileged,       ///< Not for compute kernels: trap handlers, debuggers and graphics.
};

/// One opcode. A vop1, vop2 or vopc row stands for its e64, SDWA and DPP forms too.
///
/// `operands` is "RESULTS = SOURCES" in the assembler's order, without a memory access's address:
///   u32 f16 f16x2 ...  a type of the IR; float types take neg and abs, and the others sext
///   b32 b64 b96 ...    that many bits          f32*16   16 elements; a constant fills them all
///   f32x2              a pair of words; a constant is only the first
///   mask               a bit for each lane: VCC in a short form, else a pair of SGPRs
///   s:T  v:T  a:T      only scalar, only a VGPR, only an AGPR
///   k:T                the literal, which the instruction always has
///   u:T                registers that may start at an odd number
///   imm hex label waitcnt hwreg message gpr_idx    a number in the instruction, written that way
struct Row {
  std::string name;
  Encoding encoding;
  unsigned opcode;
  std::string operands;
  std::function<void(Context&)> lower;  ///< Null if it is not implemented.
  Chip chips = Chip::both;
  unsigned quirks = 0;
  Basis basis = Basis::manual;
};

struct OperandType {
  enum class Kind : u8 { value, mask, imm, hex, label, waitcnt, hwreg, message, gpr_idx };
  Kind kind = Kind::value;
  ir::Type element = ir::Type::u32;
  u8 words = 1;
  char only = 0;        ///< The letter before the colon.
  bool filled = false;  ///< A constant stands for every element.

  [[nodiscard]] bool is_number() const { return kind > Kind::mask; }
};

/// A row with its operands taken apart.
struct Opcode : Row {
  std::vector<OperandType> results, sources;

  [[nodiscard]] bool has(unsigned quirk) const { return (quirks & quirk) != 0; }
  [[nodiscard]] bool has_form(Form form) const;
  [[nodiscard]] const Layout& layout(Form form) const;
  /// The value of the opcode field in this form.
  [[nodiscard]] unsigned number(Form form) const;
};

std::span<const Opcode> all_opcodes();

/// These prefer a row of `chip`, but give one of the other chip sooner than null.
const Opcode* find_opcode(std::string_view name, Chip chip);
const Opcode* find_opcode(Encoding encoding, unsigned number, Chip chip);

}  // namespace lanewise::parser::amdgpu
