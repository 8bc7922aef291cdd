#include "parser/amdgpu/text/kernel_block.h"

#include <array>
#include <cstring>

namespace lanewise::parser::amdgpu::text {
namespace {

/// The descriptor as words.
using Words = std::array<u32, 16>;
constexpr u8 code_offset = 4, resources3 = 11, resources1 = 12, resources2 = 13, properties = 14;

struct Setting {
  std::string_view name;
  u8 word, low, width = 1;
  u8 usual = 0;
  u8 user_sgprs = 0;  ///< How many each unit of its value takes.
};

constexpr Setting plain_settings[] = {
    {"group_segment_fixed_size", 0, 0, 32},
    {"private_segment_fixed_size", 1, 0, 32},
    {"kernarg_size", 2, 0, 32},
    {"tg_split", resources3, 16},
    {"float_round_mode_32", resources1, 12, 2},
    {"float_round_mode_16_64", resources1, 14, 2},
    {"float_denorm_mode_32", resources1, 16, 2},
    {"float_denorm_mode_16_64", resources1, 18, 2, 3},
    {"dx10_clamp", resources1, 21, 1, 1},
    {"ieee_mode", resources1, 23, 1, 1},
    {"fp16_overflow", resources1, 26},
    {"enable_private_segment", resources2, 0},
    {"system_sgpr_workgroup_id_x", resources2, 7, 1, 1},
    {"system_sgpr_workgroup_id_y", resources2, 8},
    {"system_sgpr_workgroup_id_z", resources2, 9},
    {"system_sgpr_workgroup_info", resources2, 10},
    {"system_vgpr_workitem_id", resources2, 11, 2},
    {"exception_fp_ieee_invalid_op", resources2, 24},
    {"exception_fp_denorm_src", resources2, 25},
    {"exception_fp_ieee_div_zero", resources2, 26},
    {"exception_fp_ieee_overflow", resources2, 27},
    {"exception_fp_ieee_underflow", resources2, 28},
    {"exception_fp_ieee_inexact", resources2, 29},
    {"exception_int_div_zero", resources2, 30},
    {"user_sgpr_dispatch_ptr", properties, 1, 1, 0, 2},
    {"user_sgpr_queue_ptr", properties, 2, 1, 0, 2},
    {"user_sgpr_kernarg_segment_ptr", properties, 3, 1, 0, 2},
    {"user_sgpr_dispatch_id", properties, 4, 1, 0, 2},
    {"user_sgpr_private_segment_size", properties, 6, 1, 0, 1},
    {"uses_dynamic_stack", properties, 11},
    {"user_sgpr_kernarg_preload_length", properties, 16, 7, 0, 1},
    {"user_sgpr_kernarg_preload_offset", properties, 23, 9},
};

/// The two `reserve` settings change nothing on these chips, which always reserve six SGPRs.
constexpr std::string_view other_settings[] = {"next_free_vgpr", "next_free_sgpr",
                                               "accum_offset",   "user_sgpr_count",
                                               "reserve_vcc",    "reserve_xnack_mask"};

/// A count of registers as the descriptor holds it.
u32 granules(u64 count, u32 granule) { return (std::max<u64>(count, 1) - 1) / granule; }

}  // namespace

KernelBlock::KernelBlock(const Node& statement, Symbols& symbols, Linker& linker)
    : section_(linker.current()), offset_(section_.size) {
  require_parts(statement, 1, 1);
  if (!statement.parts[0].names_symbol()) refuse(statement.text, "expected the kernel's name");
  if (!section_.loaded) refuse(statement.text, "a kernel descriptor belongs in .rodata");
  kernel_ = symbols.bind(statement.parts[0]);
  const std::string name = fmt::format("{}.kd", kernel_.word);
  Symbol& symbol = symbols.define_label({.text = kernel_.text, .word = name}, symbols.here);
  symbol.type = "object";
  symbol.size = {.kind = Node::Kind::name, .symbol = &symbols.unnamed({sizeof(Words)})};
  linker.note_origin(statement.text);
  linker.emit_number(statement.text, 0, 1, sizeof(Words));
  section_.bytes.resize(section_.size);
}

void KernelBlock::add(const Node& directive, Symbols& symbols) {
  std::string_view name = directive.word;
  if (!take_prefix(name, ".amdhsa_")) refuse(name, "expected .amdhsa_* or .end_amdhsa_kernel");
  if (!index_in(plain_settings, name) && !index_in(other_settings, name)) {
    refuse(directive.text, "{} is not a setting of gfx942 or gfx950", directive.word);
  }
  require_parts(directive, 1, 1);
  if (!settings_.emplace(name, symbols.bind(directive.parts[0])).second) {
    refuse(directive.text, "{} is given twice", directive.word);
  }
}

const Node& KernelBlock::required(std::string_view name) const {
  const auto found = settings_.find(name);
  if (found == settings_.end()) refuse(text(), "this kernel needs .amdhsa_{}", name);
  return found->second;
}

void KernelBlock::write(Symbols& symbols) const {
  const auto setting = [&](std::string_view name, u32 least, u32 most) -> u32 {
    return settings_.contains(name) ? symbols.number(required(name), least, most) : least;
  };
  Words words{};
  u32 user_sgprs = 0;
  for (const Setting& row : plain_settings) {
    const u32 value =
        settings_.contains(row.name) ? setting(row.name, 0, low_bits(row.width)) : row.usual;
    words.at(row.word) |= value << row.low;
    user_sgprs += value * row.user_sgprs;
  }
  constexpr u32 most_user_sgprs = 16, reserved_sgprs = 6;
  if (user_sgprs > most_user_sgprs) refuse(text(), "this kernel enables over 16 user SGPRs");
  words[resources2] |= setting("user_sgpr_count", user_sgprs, most_user_sgprs) << 1;

  const s64 vgprs = symbols.number(required("next_free_vgpr"), 0, 512);
  // A disassembler rounds this up, past the registers that exist.
  const s64 sgprs = symbols.number(required("next_free_sgpr"), 0, 112);
  words[resources1] |= granules(vgprs, 8) | granules(sgprs + reserved_sgprs, 8) << 6;
  const Node& first_agpr = required("accum_offset");
  const s64 accumulators =
      symbols.number(first_agpr, 4, std::min(4 * granules(vgprs, 4) + 4, 256U));
  if (accumulators % 4 != 0) refuse(first_agpr.text, "this must be a multiple of 4");
  words[resources3] |= granules(accumulators, 4);

  const Quantity entry = symbols.evaluate(kernel_);
  if (entry.base == nullptr) refuse(text(), "'{}' is not a label", kernel_.word);
  const u64 distance = entry.number - (section_.address + offset_);
  std::memcpy(&words[code_offset], &distance, sizeof(distance));
  std::memcpy(&section_.bytes[offset_], words.data(), sizeof(words));
}

}  // namespace lanewise::parser::amdgpu::text
