// Memory on the call stack, which grows upwards.
#include <algorithm>
#include <bit>

#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

/// More than any stack holds, and too little for an address to wrap around.
constexpr u32 too_large = 1 << 24, most_alignment = 1 << 23;

Value aligned_up(Context& c, const Value& address, u32 alignment) {
  return c.ir.compute(op::bit_and, Type::u32,
                      {c.ir.compute(op::add, Type::u32, {address, alignment - 1}), -alignment});
}

Operand bounded(Context& c, const Value& value) {
  return c.ir.compute(op::min, c.type().type, {value, too_large})[0];
}

void move_stack_pointer(Context& c, const Value& to) {
  c.ir.assign(c.kernel.stack_pointer, aligned_up(c, to, c.kernel.module.frame_alignment));
  c.kernel.check_stack();
}

void allocate(Context& c) {
  const u64 alignment = c.operand_count() == 3 ? c.immediate(2) : 1;
  if (!std::has_single_bit(alignment) || alignment > most_alignment)
    c.invalid(c.operand(2), "an alignment is a power of two, up to {}", most_alignment);
  c.kernel.use_dynamic_stack();
  const Value start = aligned_up(c, c.kernel.stack_pointer, alignment);
  move_stack_pointer(c, c.ir.compute(op::add, Type::u32, {start, bounded(c, c.in(1))}));
  c.ir.assign(c.out(), start);
}

void save(Context& c) {
  c.kernel.use_dynamic_stack();
  c.ir.assign(c.out(), c.kernel.stack_pointer);
}

void restore(Context& c) {
  if (c.operand(0).is_number()) c.invalid(c.operand(0), "expected a register");
  move_stack_pointer(c, bounded(c, c.in(0)));
}

constexpr Form forms[] = {
    {"alloca u32|u64", "T T u32?", {52, 73}, allocate},
    {"stacksave u32|u64", "T", {52, 73}, save},
    {"stackrestore u32|u64", "T", {52, 73}, restore},
};

}  // namespace

std::span<const Form> stack_forms() { return forms; }

}  // namespace lanewise::parser::ptx
