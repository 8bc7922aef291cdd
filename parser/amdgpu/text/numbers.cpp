// Operands that are numbers in the instruction, and have a notation of their own.
#include "parser/amdgpu/text/operands.h"

namespace lanewise::parser::amdgpu::text {
namespace {

using Kind = Node::Kind;

struct Counter {
  std::string_view name;
  u32 most;
};
constexpr Counter counters[] = {{"vmcnt", 63}, {"expcnt", 7}, {"lgkmcnt", 15}};

void read_counts(const Node& node, std::array<u32, 3>& counts, Symbols& symbols) {
  if (node.is(Kind::operation, "&")) {
    for (const Node& part : node.parts) read_counts(part, counts, symbols);
    return;
  }
  std::string_view name = node.word;
  const bool saturates = take_suffix(name, "_sat");
  const std::optional<u32> index = index_in(counters, name);
  if (node.kind != Kind::call || !index) refuse(node.text, "expected vmcnt, expcnt or lgkmcnt");
  require_parts(node, 1, 1);
  const s64 most = counters[*index].most;
  counts.at(*index) =
      std::min(symbols.number(node.parts[0], 0, saturates ? INT64_MAX : most), most);
}

bool starts_with_counter(const Node& node) {
  if (node.is(Kind::operation, "&")) return starts_with_counter(node.parts[0]);
  return node.kind == Kind::call && node.word.find("cnt") != std::string_view::npos;
}

u32 wait_counts(std::span<const Node* const> items, Symbols& symbols) {
  std::array counts{counters[0].most, counters[1].most, counters[2].most};
  for (const Node* item : items) read_counts(*item, counts, symbols);
  return counts[0] % 16 | counts[0] / 16 << 14 | counts[1] << 4 | counts[2] << 8;
}

/// A name from the table after its prefix, or else a number.
u32 named_number(const Node& node, std::string_view prefix, std::span<const Named> table, u32 most,
                 Symbols& symbols) {
  std::string_view name = node.word;
  if (node.kind != Kind::name || !take_prefix(name, prefix)) return symbols.number(node, 0, most);
  const std::optional<u32> index = index_in(table, name);
  if (!index) refuse(node.text, "{} is unknown on gfx942 and gfx950", node.word);
  return table[*index].value;
}

u32 hardware_register(const Node& node, Symbols& symbols) {
  const bool whole = node.parts.size() == 1;
  if (!whole) require_parts(node, 3, 3);
  const u32 id = named_number(node.parts[0], "HW_REG_", hardware_registers, 63, symbols);
  if (whole) return id | 31 << 11;
  return id | symbols.number(node.parts[1], 0, 31) << 6 |
         (symbols.number(node.parts[2], 1, 32) - 1) << 11;
}

u32 message(const Node& node, Symbols& symbols) {
  static constexpr Named messages[] = {
      {"INTERRUPT", 1},      {"GS", 2},           {"GS_DONE", 3},         {"SAVEWAVE", 4},
      {"STALL_WAVE_GEN", 5}, {"HALT_WAVES", 6},   {"ORDERED_PS_DONE", 7}, {"EARLY_PRIM_DEALLOC", 8},
      {"GS_ALLOC_REQ", 9},   {"GET_DOORBELL", 10}};
  require_parts(node, 1, 3);
  u32 bits = named_number(node.parts[0], "MSG_", messages, 15, symbols);
  if (node.parts.size() > 1) bits |= symbols.number(node.parts[1], 0, 7) << 4;
  if (node.parts.size() > 2) bits |= symbols.number(node.parts[2], 0, 3) << 8;
  return bits;
}

u32 indexed_operands(const Node& node) {
  u32 bits = 0;
  for (const Node& part : node.parts) {
    const std::optional<u32> index = index_in(gpr_idx_names, part.text);
    if (!index) refuse(part.text, "expected SRC0, SRC1, SRC2 or DST");
    bits |= 1 << *index;
  }
  return bits;
}

}  // namespace

u32 read_number(std::span<const Node* const> items, OperandType::Kind kind, u32 room,
                Symbols& symbols) {
  using enum OperandType::Kind;
  const Node& node = *items[0];
  if (kind == waitcnt && (items.size() > 1 || starts_with_counter(node))) {
    return wait_counts(items, symbols);
  }
  if (kind == hwreg && node.is(Kind::call, "hwreg")) return hardware_register(node, symbols);
  if (kind == OperandType::Kind::message && node.is(Kind::call, "sendmsg")) {
    return text::message(node, symbols);
  }
  if (kind == gpr_idx) {
    return node.is(Kind::call, "gpr_idx") ? indexed_operands(node) : symbols.number(node, 0, 15);
  }
  return symbols.number(node, -s64{room / 2} - 1, room);
}

}  // namespace lanewise::parser::amdgpu::text
