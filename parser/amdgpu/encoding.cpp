#include "parser/amdgpu/encoding.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Field;

// clang-format off
constexpr Piece sop2[] = {{src0, 0, 8}, {src1, 8, 8}, {dst, 16, 7}, {opcode, 23, 7}};
constexpr Piece sopk[] = {{simm16, 0, 16}, {dst, 16, 7}, {opcode, 23, 5}};
constexpr Piece sop1[] = {{src0, 0, 8}, {opcode, 8, 8}, {dst, 16, 7}};
constexpr Piece sopc[] = {{src0, 0, 8}, {src1, 8, 8}, {opcode, 16, 7}};
constexpr Piece sopp[] = {{simm16, 0, 16}, {opcode, 16, 7}};
constexpr Piece smem[] = {{base, 0, 6, 1}, {data0, 6, 7}, {has_soffset, 14, 1}, {nv, 15, 1},
    {sc0, 16, 1}, {has_offset, 17, 1}, {opcode, 18, 8}, {offset, 32, 21}, {soffset, 57, 7}};

#define VOP1 {opcode, 9, 8}, {dst, 17, 8}
#define VOP2 {src1, 9, 8}, {dst, 17, 8}, {opcode, 25, 6}
#define VOPC {src1, 9, 8}, {opcode, 17, 8}
#define SDWA_SOURCES {src0, 32, 8}, {src0_sel, 48, 3}, {sext, 51, 1}, {neg, 52, 1}, {abs, 53, 1}, \
    {sdwa_scalar, 55, 1}, {src1_sel, 56, 3}, {sext, 59, 1, 1}, {neg, 60, 1, 1}, {abs, 61, 1, 1},  \
    {sdwa_scalar, 63, 1, 1}
#define SDWA SDWA_SOURCES, {dst_sel, 40, 3}, {dst_unused, 43, 2}, {clamp, 45, 1}, {omod, 46, 2}
#define DPP {src0, 32, 8}, {dpp_ctrl, 40, 9}, {bound_ctrl, 51, 1}, {neg, 52, 1}, {abs, 53, 1}, \
    {neg, 54, 1, 1}, {abs, 55, 1, 1}, {bank_mask, 56, 4}, {row_mask, 60, 4}
#define THREE_SOURCES {dst, 0, 8}, {src0, 32, 9}, {src1, 41, 9}, {src2, 50, 9}
#define VOP3 THREE_SOURCES, {clamp, 15, 1}, {opcode, 16, 10}
#define BUFFER {offset, 0, 12}, {offen, 12, 1}, {idxen, 13, 1}, {sc0, 14, 1}, {address, 32, 8}, \
    {data0, 40, 8}, {base, 48, 5, 2}, {acc, 55, 1}, {soffset, 56, 8}
#define FLAT {offset, 0, 13}, {sc0, 16, 1}, {nt, 17, 1}, {opcode, 18, 7}, {sc1, 25, 1}, \
    {address, 32, 8}, {data0, 40, 8}, {base, 48, 7}, {acc, 55, 1}, {dst, 56, 8}

constexpr Piece vop1[] = {{src0, 0, 9}, VOP1}, vop1_sdwa[] = {VOP1, SDWA}, vop1_dpp[] = {VOP1, DPP};
constexpr Piece vop2[] = {{src0, 0, 9}, VOP2}, vop2_sdwa[] = {VOP2, SDWA}, vop2_dpp[] = {VOP2, DPP};
constexpr Piece vopc[] = {{src0, 0, 9}, VOPC}, vopc_dpp[] = {VOPC, DPP};
constexpr Piece vopc_sdwa[] = {VOPC, SDWA_SOURCES, {sdst, 40, 7}, {sdwa_scalar, 47, 1, 2}};
constexpr Piece vop3[] = {VOP3, {abs, 8, 3}, {op_sel, 11, 4}, {omod, 59, 2}, {neg, 61, 3}};
constexpr Piece vop3_scalar[] = {VOP3, {sdst, 8, 7}, {omod, 59, 2}, {neg, 61, 3}};
constexpr Piece vop3_table[] = {VOP3, {op_sel, 11, 4}, {bitop3, 61, 3}, {bitop3, 8, 3, 3},
    {bitop3, 59, 2, 6}};
constexpr Piece vop3p[] = {THREE_SOURCES, {neg_hi, 8, 3}, {op_sel, 11, 3}, {op_sel_hi, 14, 1, 2},
    {clamp, 15, 1}, {opcode, 16, 7}, {op_sel_hi, 59, 2}, {neg, 61, 3}};
constexpr Piece mai[] = {THREE_SOURCES, {cbsz, 8, 3}, {abid, 11, 4}, {acc, 15, 1}, {opcode, 16, 7},
    {acc, 59, 2, 1}, {blgp, 61, 3}};
// Pieces with no field are bits that mean nothing, and that assemblers fill differently.
constexpr Piece mai_scaled[] = {{op_sel, 11, 2}, {none, 13, 2}, {scale0, 32, 9}, {scale1, 41, 9},
    {none, 50, 9}, {op_sel_hi, 59, 2}, {dst, 64, 8}, {cbsz, 72, 3}, {acc, 79, 1}, {opcode, 80, 7},
    {src0, 96, 9}, {src1, 105, 9}, {src2, 114, 9}, {acc, 123, 2, 1}, {blgp, 125, 3}};
constexpr Piece ds[] = {{offset, 0, 16}, {gds, 16, 1}, {opcode, 17, 8}, {acc, 25, 1},
    {address, 32, 8}, {data0, 40, 8}, {data1, 48, 8}, {dst, 56, 8}};
constexpr Piece mubuf[] = {BUFFER, {sc1, 15, 1}, {lds, 16, 1}, {nt, 17, 1}, {opcode, 18, 7}};
constexpr Piece mtbuf[] = {BUFFER, {opcode, 15, 4}, {format, 19, 7}, {sc1, 53, 1}, {nt, 54, 1}};
constexpr Piece flat[] = {FLAT}, scratch[] = {FLAT, {has_soffset, 13, 1}};
// clang-format on

constexpr Layout plain_layouts[] = {
    {0xc0000000, 0x80000000, 1, sop2},       {0xf0000000, 0xb0000000, 1, sopk},
    {0xff800000, 0xbe800000, 1, sop1},       {0xff800000, 0xbf000000, 1, sopc},
    {0xff800000, 0xbf800000, 1, sopp},       {0xfc000000, 0xc0000000, 2, smem},
    {0xfe000000, 0x7e000000, 1, vop1},       {0x80000000, 0x00000000, 1, vop2},
    {0xfe000000, 0x7c000000, 1, vopc},       {0xfc000000, 0xd0000000, 2, vop3},
    {0xff800000, 0xd3800000, 2, vop3p},      {0xff800000, 0xd3800000, 2, mai},
    {0xffff0000, 0xd3ac0000, 4, mai_scaled}, {0xfc000000, 0xd8000000, 2, ds},
    {0xfc000000, 0xe0000000, 2, mubuf},      {0xfc000000, 0xe8000000, 2, mtbuf},
    {0xfc00c000, 0xdc000000, 2, flat},       {0xfc00c000, 0xdc004000, 2, scratch},
    {0xfc00c000, 0xdc008000, 2, flat},
};
constexpr Layout sdwa_layouts[] = {{0xfe0001ff, 0x7e0000f9, 2, vop1_sdwa},
                                   {0x800001ff, 0x000000f9, 2, vop2_sdwa},
                                   {0xfe0001ff, 0x7c0000f9, 2, vopc_sdwa}};
constexpr Layout dpp_layouts[] = {{0xfe0001ff, 0x7e0000fa, 2, vop1_dpp},
                                  {0x800001ff, 0x000000fa, 2, vop2_dpp},
                                  {0xfe0001ff, 0x7c0000fa, 2, vopc_dpp}};
constexpr Layout vop3_layouts[] = {{0xfc000000, 0xd0000000, 2, vop3},
                                   {0xfc000000, 0xd0000000, 2, vop3_scalar},
                                   {0xfc000000, 0xd0000000, 2, vop3_table}};

}  // namespace

const Layout& layout_of(Encoding encoding, Form form, Vop3Kind kind) {
  if (encoding == Encoding::vop3 || form == Form::e64) return vop3_layouts[static_cast<u8>(kind)];
  if (form == Form::plain) return plain_layouts[static_cast<u8>(encoding)];
  const unsigned index = static_cast<u8>(encoding) - static_cast<u8>(Encoding::vop1);
  return form == Form::sdwa ? sdwa_layouts[index] : dpp_layouts[index];
}

}  // namespace lanewise::parser::amdgpu
