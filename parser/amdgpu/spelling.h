// How LLVM's assembly language writes an instruction.
#pragma once

#include "parser/amdgpu/operand.h"

namespace lanewise::parser::amdgpu {

/// A word after the operands. It stands for `width` bits of a field, from bit `low` up.
struct Modifier {
  enum class Style : u8 {
    flag,      ///< name
    number,    ///< name:5
    hex,       ///< name:0xf
    list,      ///< name:[0,1], where the last item is bit 3 if `has_result`
    select,    ///< name:WORD_1, from `select_names`
    unused,    ///< name:UNUSED_PAD, from `unused_names`
    omod,      ///< mul:2, mul:4 or div:2
    dpp_ctrl,  ///< quad_perm:[0,1,2,3] or one of `dpp_controls`
    swizzle,   ///< offset:swizzle(SWAP,16)
    format,    ///< format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]
  };
  std::string_view name;
  Field field;
  Style style = Style::flag;
  u8 width = 1, low = 0;
  bool has_result = false;
  bool always = false;  ///< It is written even when it has its usual value.

  /// The bits of the field that it stands for.
  [[nodiscard]] u32 mask() const {
    return has_result ? low_bits(width - 1) | 8 : low_bits(width) << low;
  }
};

/// All that this form can have, in the order that they are written.
boost::container::static_vector<Modifier, 8> modifiers(const Decoded& instruction);

/// `name:N` has the code `first_code` + N - `least`. A control with a `most` of 0 has no number.
struct DppControl {
  std::string_view name;
  u32 first_code, least, most;
};
inline constexpr DppControl dpp_controls[] = {
    {"row_shl", 0x101, 1, 15},        {"row_shr", 0x111, 1, 15},    {"row_ror", 0x121, 1, 15},
    {"wave_shl", 0x130, 1, 1},        {"wave_rol", 0x134, 1, 1},    {"wave_shr", 0x138, 1, 1},
    {"wave_ror", 0x13c, 1, 1},        {"row_mirror", 0x140, 0, 0},  {"row_bcast", 0x142, 15, 15},
    {"row_half_mirror", 0x141, 0, 0}, {"row_bcast", 0x143, 31, 31}, {"row_newbcast", 0x150, 0, 15}};

struct Named {
  std::string_view name;
  u32 value;
};
/// Each of the first four is a pair, whose halves are NAME_lo and NAME_hi.
inline constexpr Named named_operands[] = {{"flat_scratch", code::flat_scratch},
                                           {"xnack_mask", code::xnack_mask},
                                           {"vcc", code::vcc},
                                           {"exec", code::exec},
                                           {"m0", code::m0},
                                           {"src_shared_base", code::shared_base},
                                           {"src_shared_limit", code::shared_limit},
                                           {"src_private_base", code::private_base},
                                           {"src_private_limit", code::private_limit},
                                           {"src_vccz", code::vccz},
                                           {"src_execz", code::execz},
                                           {"src_scc", code::scc},
                                           {"off", code::off}};
/// Each is written after HW_REG_.
inline constexpr Named hardware_registers[] = {{"MODE", 1},
                                               {"STATUS", 2},
                                               {"TRAPSTS", 3},
                                               {"HW_ID", 4},
                                               {"GPR_ALLOC", 5},
                                               {"LDS_ALLOC", 6},
                                               {"IB_STS", 7},
                                               {"SH_MEM_BASES", 15},
                                               {"TBA_LO", 16},
                                               {"TBA_HI", 17},
                                               {"TMA_LO", 18},
                                               {"TMA_HI", 19},
                                               {"XCC_ID", 20},
                                               {"SQ_PERF_SNAPSHOT_DATA", 21},
                                               {"SQ_PERF_SNAPSHOT_DATA1", 22},
                                               {"SQ_PERF_SNAPSHOT_PC_LO", 23},
                                               {"SQ_PERF_SNAPSHOT_PC_HI", 24}};
inline constexpr std::string_view form_suffixes[] = {"_e32", "_e64", "_sdwa", "_dpp"};
inline constexpr std::string_view select_names[] = {"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3",
                                                    "WORD_0", "WORD_1", "DWORD"};
inline constexpr std::string_view unused_names[] = {"UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"};
inline constexpr std::string_view gpr_idx_names[] = {"SRC0", "SRC1", "SRC2", "DST"};
/// These are written after BUF_DATA_FORMAT_ and BUF_NUM_FORMAT_.
inline constexpr std::string_view data_format_names[] = {
    "INVALID",     "8",        "16",          "8_8",        "32",      "16_16",
    "10_11_11",    "11_11_10", "10_10_10_2",  "2_10_10_10", "8_8_8_8", "32_32",
    "16_16_16_16", "32_32_32", "32_32_32_32", "RESERVED_15"};
inline constexpr std::string_view number_format_names[] = {
    "UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"};

/// The instruction as llvm-mc prints it.
std::string disassemble(const Decoded& instruction);

}  // namespace lanewise::parser::amdgpu
