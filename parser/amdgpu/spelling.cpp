#include "parser/amdgpu/spelling.h"

namespace lanewise::parser::amdgpu {
namespace {

using Style = Modifier::Style;
using List = boost::container::static_vector<Modifier, 8>;

constexpr Modifier clamp{"clamp", Field::clamp}, omod{"mul", Field::omod, Style::omod, 2};
constexpr Modifier sc0{"sc0", Field::sc0}, nt{"nt", Field::nt}, sc1{"sc1", Field::sc1};

Modifier always(std::string_view name, Field field, Style style, u8 width) {
  return {.name = name, .field = field, .style = style, .width = width, .always = true};
}

Modifier offset(u8 width) { return {"offset", Field::offset, Style::number, width}; }

List sdwa_modifiers(const Opcode& row) {
  List list;
  if (row.encoding != Encoding::vopc && !row.results.empty()) {
    list = {clamp, omod};
    if (!row.has(quirk::no_dst_sel)) {
      list.push_back(always("dst_sel", Field::dst_sel, Style::select, 3));
      list.push_back(always("dst_unused", Field::dst_unused, Style::unused, 2));
    }
  }
  if (!row.sources.empty()) list.push_back(always("src0_sel", Field::src0_sel, Style::select, 3));
  if (row.encoding != Encoding::vop1) {
    list.push_back(always("src1_sel", Field::src1_sel, Style::select, 3));
  }
  return list;
}

List vop3_modifiers(const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  if (row.has(quirk::op_sel_as_flags)) {
    return {{"bound_ctrl", Field::op_sel, Style::number, 1, 1},
            {"fi", Field::op_sel, Style::number}};
  }
  const u8 items = row.has(quirk::op_sel_of_four) ? 4 : row.sources.size() + 1;
  const Modifier op_sel{"op_sel", Field::op_sel, Style::list, items, 0, true};
  if (row.has(quirk::truth_table)) return {{"bitop3", Field::bitop3, Style::hex, 8}, op_sel};
  if (instruction.room(Field::op_sel) == 0) return {clamp, omod};
  return {op_sel, clamp, omod};
}

List vop3p_modifiers(const Opcode& row) {
  const u8 items = row.sources.size();
  List list{{"op_sel", Field::op_sel, Style::list, items},
            {"op_sel_hi", Field::op_sel_hi, Style::list, items}};
  if (!row.has(quirk::mix)) {
    list.push_back({"neg_lo", Field::neg, Style::list, items});
    list.push_back({"neg_hi", Field::neg_hi, Style::list, items});
  }
  list.push_back(clamp);
  return list;
}

}  // namespace

List modifiers(const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  if (instruction.form == Form::sdwa) return sdwa_modifiers(row);
  if (instruction.form == Form::dpp) {
    return {always("quad_perm", Field::dpp_ctrl, Style::dpp_ctrl, 9),
            always("row_mask", Field::row_mask, Style::hex, 4),
            always("bank_mask", Field::bank_mask, Style::hex, 4),
            {"bound_ctrl", Field::bound_ctrl, Style::number}};
  }
  constexpr Modifier cbsz{"cbsz", Field::cbsz, Style::number, 3};
  constexpr Modifier blgp{"blgp", Field::blgp, Style::number, 3};
  constexpr Modifier idxen{"idxen", Field::idxen}, offen{"offen", Field::offen};
  switch (instruction.form == Form::e64 ? Encoding::vop3 : row.encoding) {
    case Encoding::smem:
      return {{"offset", Field::offset, Style::hex, 21}, {"glc", Field::sc0}};
    case Encoding::vop3:
      return vop3_modifiers(instruction);
    case Encoding::vop3p:
      return vop3p_modifiers(row);
    case Encoding::mai:
      return {cbsz,
              {"abid", Field::abid, Style::number, 4},
              row.has(quirk::blgp_as_neg) ? Modifier{"neg", Field::blgp, Style::list, 3} : blgp};
    case Encoding::mai_scaled:
      return {{"op_sel", Field::op_sel, Style::list, 3},
              always("op_sel_hi", Field::op_sel_hi, Style::list, 3),
              cbsz,
              blgp};
    case Encoding::ds:
      if (row.has(quirk::swizzle)) return {{"offset", Field::offset, Style::swizzle, 16}};
      if (row.has(quirk::gds)) return {offset(16), always("gds", Field::gds, Style::flag, 1)};
      if (!row.has(quirk::two_offsets)) return {offset(16)};
      return {{"offset0", Field::offset, Style::number, 8},
              {"offset1", Field::offset, Style::number, 8, 8}};
    case Encoding::mubuf:
      if (!row.has(quirk::to_lds)) return {idxen, offen, offset(12), sc0, nt, sc1};
      return {idxen, offen, offset(12), sc0, nt, sc1, {"lds", Field::lds}};
    case Encoding::mtbuf:
      return {{"format", Field::format, Style::format, 7}, idxen, offen, offset(12), sc0, nt, sc1};
    case Encoding::flat:
      return {offset(12), sc0, nt, sc1};
    case Encoding::scratch:
    case Encoding::global:
      return {offset(13), sc0, nt, sc1};
    default:
      return {};
  }
}

}  // namespace lanewise::parser::amdgpu
