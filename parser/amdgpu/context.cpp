#include "parser/amdgpu/context.h"

#include <algorithm>

#include "ir/ops/control.inc"
#include "ir/ops/exchange.inc"
#include "parser/amdgpu/kernel_lowering.h"

namespace lanewise::parser::amdgpu {
namespace {

using Role = Slot::Role;

Value joined(std::span<const Operand> words) {
  Value value;
  for (const Operand word : words) value.push_back(word);
  return value;
}

}  // namespace

Context::Context(KernelLowering& lowering, const Decoded& decoded, u32 at)
    : Builder(lowering.kernel),
      lowering(lowering),
      instruction(decoded),
      address(at),
      slots_(slots(decoded)) {
  set_scalar(decoded.encoding() <= Encoding::smem);
}

u32 Context::field(Field which) {
  consumed_.set(static_cast<u8>(which));
  return instruction[which];
}

Chip Context::chip() const { return lowering.object.chip; }

const Slot* Context::slot(Role role, unsigned index) const {
  for (const Slot& each : slots_) {
    if (each.role == role && each.index == index) return &each;
  }
  return nullptr;
}

const Slot& Context::required(Role role, unsigned index) const {
  if (const Slot* found = slot(role, index)) return *found;
  fail(ErrorKind::internal, "the lowering of {} asks for an operand that it lacks", row().name);
}

Value Context::source(unsigned index) { return value(required(Role::source, index), false); }
Value Context::result(unsigned index) { return value(required(Role::result, index), true); }
Value Context::read(Role role) { return value(required(role, 0), false); }

std::vector<Operand> Context::source_words(unsigned index) {
  return words(required(Role::source, index), false);
}
std::vector<Operand> Context::result_words(unsigned index) {
  return words(required(Role::result, index), true);
}
std::vector<Operand> Context::written_source(unsigned index) {
  return words(required(Role::source, index), true);
}

Value Context::value(const Slot& slot, bool written) {
  if (slot.type.kind != OperandType::Kind::mask) return joined(words(slot, written));
  const u32 operand = slot.get(instruction);
  if (operand == code::zero || operand == code::minus_one)
    return ir::constant(operand - code::zero);
  if (written) return as_mask(written_scalars(operand, 2)[0]);
  if (operand < code::scalar_registers) return as_mask(KernelLowering::scalar(operand));
  const Value bits = joined(words(slot, false));
  const Value pair{KernelLowering::scalar(KernelLowering::spare),
                   KernelLowering::scalar(KernelLowering::spare + 1)};
  scalar_builder().assign(pair, bits);
  return as_mask(pair[0]);
}

std::vector<Operand> Context::words(const Slot& slot, bool written) {
  const u32 operand = slot.get(instruction);
  if (slot.type.is_number()) return {ir::constant(operand)};
  if (operand == code::off) return {};
  if (operand >= code::scalar_registers && operand < code::vgpr) {
    return special_words(operand, slot.type);
  }
  std::vector<Operand> list;
  for (u32 each = operand; each < operand + slot.type.words; ++each) {
    if (operand >= code::vgpr) {
      list.push_back(is_indexed(slot) ? indexed_word(each, written) : lowering.vector(each));
    } else {
      list.push_back((written ? written_scalars(each) : scalars(each))[0]);
    }
  }
  return list;
}

bool Context::is_indexed(const Slot& slot) const {
  const Encoding encoding = instruction.encoding();
  if (encoding > Encoding::mai_scaled || mode(mode::gpr_idx) == 0) return false;
  const KnownBits& m0 = lowering.state.m0;
  if (!m0.knows(m0_indexed_operands))
    unsupported("M0 says only at run time which operands are indexed");
  // The constant of v_fmamk takes the place of src1 without a field.
  const unsigned bit = slot.role == Role::result ? 3 : slot.index;
  return bit < 4 && (m0_indexed_operands.of(m0.bits) >> bit & 1) != 0;
}

Operand Context::register_index() {
  return scalar_builder().compute(op::bit_and, Type::u32, {scalars(code::m0), m0_index.mask()})[0];
}

std::vector<Operand> Context::vgprs_from(u32 first) {
  const bool agpr = first >= code::agpr;
  const u32 count = std::min(agpr ? lowering.descriptor.agprs : lowering.descriptor.vgprs, 256U);
  std::vector<Operand> list{lowering.vector(first)};
  for (u32 i = 1; first % 256 + i < count; ++i) list.push_back(lowering.vector(first + i));
  return list;
}

Operand Context::indexed_word(u32 first, bool written) {
  const auto found = std::ranges::find(indexed_results_, first, &IndexedResult::first);
  if (written && found != indexed_results_.end()) return found->value;
  Builder lanes(kernel());
  const Operand value = lanes.temporary()[0], index = register_index();
  const std::vector<Operand> run = vgprs_from(first);
  ir::Inputs& inputs = lanes.emit(op::read_indexed, {value}, {index}).inputs;
  inputs.insert(inputs.end(), run.begin(), run.end());
  if (written) indexed_results_.push_back({first, value});
  return value;
}

std::vector<Operand> Context::special_words(u32 operand, const OperandType& type) {
  std::vector<Operand> list(type.words, ir::constant(0));
  if (operand == code::scc) {
    list[0] = scc();
  } else if (operand == code::vccz || operand == code::execz) {
    const Value pair = scalars(operand == code::vccz ? code::vcc : code::exec, 2);
    list[0] = scalar_builder().compare(ir::Relation::equal, Type::u64, pair, 0);
  } else if (operand >= code::shared_base && operand <= code::private_limit) {
    const u64 window = operand <= code::shared_limit ? ir::shared_window : ir::local_window;
    const bool limit = operand == code::shared_limit || operand == code::private_limit;
    list[0] = ir::constant(limit ? ~u32{0} : 0);
    if (type.words > 1) list[1] = ir::constant(window >> 32);
  } else {
    const u64 bits = constant_bits(operand, instruction.literal, type.element);
    const unsigned step = ir::words(type.element);
    for (unsigned i = 0; i < (type.filled ? type.words : step); ++i) {
      list[i] = ir::constant(bits >> 32 * (i % step));
    }
  }
  return list;
}

Value Context::scalars(u32 first, unsigned words) {
  Value value;
  for (unsigned i = 0; i < words; ++i) value.push_back(lowering.read_scalar(first + i));
  return value;
}

Value Context::written_scalars(u32 first, unsigned words) {
  if (first + words > code::exec) wrote_exec_ = true;
  Value value;
  for (unsigned i = 0; i < words; ++i) value.push_back(KernelLowering::scalar(first + i));
  return value;
}

// NOLINTNEXTLINE(*-to-static): it is an operand of the instruction, like the others
Operand Context::scc() { return KernelLowering::scalar(KernelLowering::scc); }

ir::Builder Context::scalar_builder() {
  Builder scalar(kernel());
  scalar.set_scalar(true);
  return scalar;
}

u32 Context::mode(BitField which) const {
  if (!lowering.state.mode.knows(which))
    unsupported("it depends on bits of MODE that are known only at run time");
  return which.of(lowering.state.mode.bits);
}

ir::Mode Context::float_mode(Type type) const {
  static constexpr ir::Rounding roundings[] = {ir::Rounding::nearest_even, ir::Rounding::up,
                                               ir::Rounding::down, ir::Rounding::toward_zero};
  const bool single = type == Type::f32;
  const u32 allowed = mode(single ? mode::denorm_f32 : mode::denorm_other);
  return {.rounding = roundings[mode(single ? mode::round_f32 : mode::round_other)],
          .nan = ir::NanRule::propagate,
          .flush_inputs = (allowed & 1) == 0,
          .flush_outputs = (allowed & 2) == 0};
}

void Context::unsupported(std::string_view why) {
  throw Error(ErrorKind::unsupported, std::string(why));
}
void Context::invalid(std::string_view why) {
  throw Error(ErrorKind::invalid_image, std::string(why));
}

void Context::check_modifiers() const {
  const Decoded usual(row(), instruction.form);
  for (u8 i = static_cast<u8>(Field::abs); i <= static_cast<u8>(Field::lds); ++i) {
    u32 changed = instruction.fields[i] ^ usual.fields[i];
    if (static_cast<Field>(i) == Field::op_sel_hi) changed &= low_bits(row().sources.size());
    if (changed != 0 && !consumed_[i]) unsupported("it has a modifier that does not apply to it");
  }
}

void Context::run() {
  if (!row().lower) unsupported("");
  const KnownBits& known = lowering.state.mode;
  std::optional<Operand> skipped;
  if (instruction.encoding() > Encoding::smem &&
      (!known.knows(mode::vskip) || mode(mode::vskip) != 0)) {
    const Value skips = scalar_builder().compute(
        op::bit_and, Type::u32, {KernelLowering::scalar(KernelLowering::mode), mode::vskip.mask()});
    emit(op::jump_unless_zero, {}, {skips, 0, skipped.emplace(new_label())});
  }
  row().lower(*this);
  check_modifiers();
  set_guard(std::nullopt);
  for (const auto [first, value] : indexed_results_) {
    const Operand index = register_index();
    emit(op::write_indexed, {}, {index, value}).results = vgprs_from(first);
  }
  if (wrote_exec_) emit(op::set_active, {}, {scalars(code::exec, 2)});
  if (skipped) place(*skipped);
}

}  // namespace lanewise::parser::amdgpu
