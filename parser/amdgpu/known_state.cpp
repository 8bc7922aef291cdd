#include "parser/amdgpu/known_state.h"

namespace lanewise::parser::amdgpu {
namespace {

using Kind = KnownWord::Kind;
using Base = KnownWord::Base;

KnownWord exactly(u32 value) { return {.kind = Kind::constant, .value = value}; }

KnownBits bits_of(const KnownWord& word) {
  return word.kind == Kind::constant ? KnownBits::exactly(word.value) : KnownBits{};
}

/// The sum of an address's offset and a 64-bit number, if it is still a small offset.
std::optional<u32> moved(u32 offset, u64 distance) {
  const auto sum = static_cast<s64>(static_cast<s32>(offset) + distance);
  if (!std::in_range<s32>(sum)) return std::nullopt;
  return sum;
}

}  // namespace

HardwareField::HardwareField(const Decoded& instruction) {
  const u32 operand = instruction[Field::simm16], low = operand >> 6 & 31;
  id = operand & 63;
  bits = {low, std::min((operand >> 11) + 1, 32 - low)};
}

KnownState::KnownState(const Descriptor& descriptor)
    : mode(KnownBits::exactly(descriptor.mode)),
      parameter_bytes_(descriptor.packet_offset + Descriptor::packet_bytes) {
  static constexpr Kind kinds[] = {Kind::constant, Kind::parameter, Kind::low, Kind::high};
  for (const auto [number, kind, value] : descriptor.scalars) {
    if (kind > StartValue::Kind::address_high) continue;
    set(number, {.kind = kinds[static_cast<u8>(kind)], .value = value});
  }
}

bool KnownState::meet(const KnownState& other) {
  const KnownBits old_mode = mode, old_m0 = m0;
  mode.meet(other.mode);
  m0.meet(other.m0);
  bool changed = mode != old_mode || m0 != old_m0;
  const auto keep_shared = [&](KnownWord& mine, const KnownWord& theirs) {
    if (mine.kind == Kind::unknown || mine == theirs) return;
    mine = {};
    changed = true;
  };
  for (u32 i = 0; i < words_.size(); ++i) keep_shared(words_[i], other.words_[i]);
  keep_shared(scc_, other.scc_);
  return changed;
}

std::optional<u32> KnownState::address(u32 first, Base base) const {
  if (first + 1 >= words_.size()) return std::nullopt;
  const u32 offset = words_[first].value;
  if (words_[first] != KnownWord{Kind::low, base, offset}) return std::nullopt;
  if (words_[first + 1] != KnownWord{Kind::high, base, offset}) return std::nullopt;
  return offset;
}

std::optional<u32> KnownState::loaded_parameter(const Decoded& instruction) const {
  const Opcode& row = *instruction.opcode;
  if (!row.name.starts_with("s_load_") || instruction[Field::has_offset] == 0 ||
      instruction[Field::has_soffset] != 0) {
    return std::nullopt;
  }
  const std::optional<u32> base = address(instruction[Field::base], Base::parameters);
  if (!base) return std::nullopt;
  const u32 offset = (*base & ~3) + (instruction.offset() & ~3);
  if (u64{offset} + 4 * row.results[0].words > parameter_bytes_) return std::nullopt;
  return offset;
}

KnownWord KnownState::source(const Decoded& instruction, Field field, unsigned word) const {
  const u32 operand = instruction[field];
  if (operand < words_.size()) return words_.at(operand + word);
  if (operand != code::literal && !is_inline_constant(operand)) return {};
  const ir::Type type = instruction.opcode->sources.at(0).element;
  return exactly(constant_bits(operand, instruction.literal, type) >> 32 * word);
}

void KnownState::set(u32 number, KnownWord value) {
  if (number >= code::exec) return;  // Many instructions change EXEC without naming it.
  words_[number] = value;
  if (number == code::m0) m0 = bits_of(value);
}

void KnownState::forget_results(const Decoded& instruction) {
  const Opcode& row = *instruction.opcode;
  if (row.name.starts_with("s_movreld") || row.name.ends_with("_fork")) {
    std::fill_n(words_.begin(), code::sgprs, KnownWord{});
  }
  for (const Slot& slot : slots(instruction)) {
    const bool written = slot.role == Slot::Role::result ||
                         (slot.role == Slot::Role::source && row.has(quirk::atomic));
    for (u32 i = 0; written && i < slot.type.words; ++i) set(slot.get(instruction) + i, {});
  }
  if (row.encoding < Encoding::sopp) scc_ = {};
}

/// Follows the sums by which code makes the address of a function or an argument.
bool KnownState::add(const Decoded& instruction) {
  const std::string_view name = instruction.opcode->name;
  if (name != "s_add_u32" && name != "s_addc_u32" && name != "s_add_i32") return false;
  KnownWord a = source(instruction, Field::src0), b = source(instruction, Field::src1), sum;
  if (a.kind == Kind::constant) std::swap(a, b);
  const KnownWord carry = std::exchange(scc_, {});
  if (b.kind == Kind::constant && name != "s_addc_u32") {
    if (a.kind == Kind::constant || a.kind == Kind::low) sum = {a.kind, a.base, a.value + b.value};
    if (a.kind == Kind::low && name == "s_add_u32") scc_ = {Kind::carry, a.base, a.value, b.value};
  } else if (b.kind == Kind::constant && a.kind == Kind::high &&
             carry == KnownWord{Kind::carry, a.base, a.value, carry.addend}) {
    if (const auto offset = moved(a.value, u64{b.value} << 32 | carry.addend)) {
      sum = {Kind::high, a.base, *offset};
    }
  }
  set(instruction[Field::dst], sum);
  return true;
}

void KnownState::change_mode(const Decoded& instruction) {
  const std::string_view name = instruction.opcode->name;
  if (name.starts_with("s_setreg")) {
    const HardwareField field(instruction);
    const KnownWord value =
        instruction.has_literal() ? exactly(instruction.literal) : words_[instruction[Field::dst]];
    if (field.id == HardwareField::mode_id) mode.insert(field.bits, bits_of(value));
  } else if (name == "s_setvskip") {
    const KnownWord word = source(instruction, Field::src0), bit = source(instruction, Field::src1);
    mode.insert(mode::vskip,
                bit.kind == Kind::constant ? bits_of(word).extract({bit.value % 32}) : KnownBits{});
  } else if (name.ends_with("_fork") || name == "s_cbranch_join") {
    mode.insert(mode::fork_depth, {});
  } else if (name.starts_with("s_set_gpr_idx_")) {
    const bool on = name.ends_with("_on"), off = name.ends_with("_off");
    if (on || off) mode.insert(mode::gpr_idx, KnownBits::exactly(on ? 1 : 0));
    if (off) return;
    words_[code::m0] = {};
    m0.insert(m0_index, {});
    if (name.ends_with("_idx")) return;
    m0.insert(m0_indexed_operands,
              KnownBits::exactly(instruction[on ? Field::src1 : Field::simm16]));
  }
}

void KnownState::step(const Decoded& instruction, u32 next) {
  if (instruction.encoding() > Encoding::smem) return forget_results(instruction);
  if (add(instruction)) return;
  change_mode(instruction);
  const Opcode& row = *instruction.opcode;
  boost::container::static_vector<KnownWord, 16> results;
  if (row.name == "s_mov_b32" || row.name == "s_mov_b64") {
    for (u32 i = 0; i < row.results[0].words; ++i)
      results.push_back(source(instruction, Field::src0, i));
  } else if (row.name == "s_movk_i32") {
    results = {exactly(static_cast<s16>(instruction[Field::simm16]))};
  } else if (row.name == "s_getpc_b64" || row.name == "s_swappc_b64" || row.name == "s_call_b64") {
    results = {{Kind::low, Base::image, next}, {Kind::high, Base::image, next}};
  } else if (row.name == "s_getreg_b32") {
    const HardwareField field(instruction);
    if (field.id == HardwareField::mode_id && mode.knows(field.bits)) {
      results = {exactly(field.bits.of(mode.bits))};
    }
  } else if (const auto offset = loaded_parameter(instruction)) {
    for (u32 i = 0; i < row.results[0].words; ++i) {
      results.push_back({.kind = Kind::parameter, .value = *offset + 4 * i});
    }
  }
  forget_results(instruction);
  u32 number = instruction[row.encoding == Encoding::smem ? Field::data0 : Field::dst];
  for (const KnownWord& result : results) set(number++, result);
}

}  // namespace lanewise::parser::amdgpu
