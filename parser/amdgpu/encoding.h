// Where each field of an instruction lies in its machine code.
#pragma once

#include <span>

#include "ir/base.h"

namespace lanewise::parser::amdgpu {

enum class Encoding : u8 {
  sop2,
  sopk,
  sop1,
  sopc,
  sopp,
  smem,
  vop1,
  vop2,
  vopc,
  vop3,
  vop3p,
  mai,
  mai_scaled,  ///< A prefix with two scales and then a `mai` instruction, 16 bytes in all.
  ds,
  mubuf,
  mtbuf,
  flat,
  scratch,
  global,
};

/// A vop1, vop2 or vopc instruction has up to four forms. Every other has only the plain one.
enum class Form : u8 { plain, e64, sdwa, dpp };

/// A field means the same in every encoding that has it. Those marked * have a bit for each source.
enum class Field : u8 {
  none,
  opcode,
  // Operands.
  dst,
  sdst,
  src0,
  src1,
  src2,
  scale0,
  scale1,
  simm16,
  address,
  data0,
  data1,
  base,  ///< The scalar address or buffer resource.
  soffset,
  // How operands are read.
  acc,          ///< Bit 0: results, data and a matrix C are AGPRs. Bits 1, 2: src0 and src1 are.
  sdwa_scalar,  ///< * The source is not a VGPR. Bit 2: a compare's result is in `sdst`, not VCC.
  has_offset,
  has_soffset,  ///< Scalar memory: the `soffset` field is used. Scratch: the `address` field is.
  offen,
  idxen,
  // Modifiers that lowering must read if they are set.
  abs,        ///< *
  neg,        ///< *
  neg_hi,     ///< *
  sext,       ///< *
  op_sel,     ///< * Bit 3 is for the result.
  op_sel_hi,  ///< *
  clamp,
  omod,
  bitop3,
  dst_sel,
  dst_unused,
  src0_sel,
  src1_sel,
  dpp_ctrl,
  row_mask,
  bank_mask,
  bound_ctrl,
  cbsz,
  abid,
  blgp,
  gds,
  lds,
  // Other modifiers.
  offset,
  format,  ///< The data format, and above its four bits the number format.
  sc0,     ///< Scalar memory calls it glc.
  sc1,
  nt,
  nv,
  count
};

/// Bits `low` and up of an instruction hold bits `shift` and up of a field.
struct Piece {
  Field field;
  u8 low, width, shift = 0;
};

struct Layout {
  u32 mask, match;  ///< The bits of the first word that tell the encoding.
  unsigned words;   ///< Without a literal.
  std::span<const Piece> pieces;
};

/// What a vop3 instruction keeps where most have their abs, neg and omod bits.
enum class Vop3Kind : u8 { plain, scalar_result, truth_table };

const Layout& layout_of(Encoding encoding, Form form = Form::plain, Vop3Kind kind = {});

/// Operand codes. An 8-bit or 9-bit source field holds one as it is.
namespace code {
constexpr u32 sgprs = 102, flat_scratch = 102, xnack_mask = 104, vcc = 106, ttmp = 108, m0 = 124;
constexpr u32 null = 125, exec = 126, scalar_registers = 128;
constexpr u32 zero = 128, minus_one = 193, minus_sixteen = 208;
constexpr u32 shared_base = 235, shared_limit = 236, private_base = 237, private_limit = 238;
constexpr u32 half = 240, inverse_two_pi = 248, sdwa = 249, dpp = 250;
constexpr u32 vccz = 251, execz = 252, scc = 253, literal = 255;
constexpr u32 vgpr = 256, agpr = 512, off = 768;
}  // namespace code

}  // namespace lanewise::parser::amdgpu
