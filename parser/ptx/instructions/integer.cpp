// Integer arithmetic.
#include "ir/ops/integer.inc"
#include "ir/ops/bits.inc"
#include "parser/ptx/context.h"
#include "parser/ptx/instructions/convert.h"

namespace lanewise::parser::ptx {
namespace {

void multiply_wide(Context& c) {
  c.ir.emit(op::mad_wide, c.type().type, {c.out()},
            {c.in(1), c.in(2), c.operand_count() > 3 ? c.in(3) : 0});
}

/// Writes a product plus the fourth operand, if there is one.
void accumulate(Context& c, const Value& product) {
  if (c.operand_count() == 3) return c.ir.assign(c.out(), product);
  c.ir.emit(c.has("sat") ? op::add_saturated : op::add, c.type().type, {c.out()},
            {product, c.in(3)});
}

void multiply_high(Context& c) {
  accumulate(c, c.ir.compute(op::mul_high, c.type().type, {c.in(1), c.in(2)}));
}

void multiply_24(Context& c) {
  const Type type = c.type().type;
  const auto low_24 = [&](unsigned index) {
    return c.ir.compute(op::extract, type, {c.in(index), 0, 24});
  };
  const Value product = c.ir.compute(op::mad_wide, type, {low_24(1), low_24(2), 0});
  accumulate(c, c.which("lo|hi") == 0
                    ? product[0]
                    : c.ir.compute(op::funnel_shift, Type::u32, {product[0], product[1], 16}));
}

void sum_of_differences(Context& c) {
  accumulate(c, c.ir.compute(op::abs_difference, c.type().type, {c.in(1), c.in(2)}));
}

template <const ir::Op& op>
void divide(Context& c) {
  if (!c.operand(2).is_number()) c.function.fusion.note_branch(c.ir);
  lower_directly(c, op);
}

void negate(Context& c) { c.ir.emit(op::sub, c.type().type, {c.out()}, {0, c.in(1)}); }

template <const ir::Op& extreme>
void extreme_relu(Context& c) {
  const Type type = c.type().type;
  c.ir.emit(op::max, type, {c.out()}, {c.ir.compute(extreme, type, {c.in(1), c.in(2)}), 0});
}

void add_with_carry(Context& c, const Value& a, const Value& b, Operand carry_in) {
  const Operand carry_out = c.has("cc") ? c.kernel.carry : c.ir.temporary_mask();
  c.ir.emit(op::add_carry, c.type().type, {c.out(), carry_out}, {a, b, carry_in});
}

template <bool reads_carry>
void extended_add(Context& c) {
  add_with_carry(c, c.in(1), c.in(2), reads_carry ? c.kernel.carry : ir::constant(0));
}

/// The hardware adds the complement, so its flag is set when there is no borrow.
template <bool reads_carry>
void extended_subtract(Context& c) {
  add_with_carry(c, c.in(1), c.ir.compute(op::bit_xor, c.type().type, {c.in(2), -1}),
                 reads_carry ? c.kernel.carry : ir::constant(1));
}

template <bool reads_carry>
void extended_multiply(Context& c) {
  const Value product = c.ir.compute(c.which("lo|hi") == 0 ? op::mul : op::mul_high, c.type().type,
                                     {c.in(1), c.in(2)});
  add_with_carry(c, product, c.in(3), reads_carry ? c.kernel.carry : ir::constant(0));
}

/// dp4a and dp2a: the parts of the first input times bytes of the second.
template <unsigned parts>
void dot_product(Context& c) {
  const unsigned first_byte = 2 * c.which("lo|hi").value_or(0), width = 32 / parts;
  const Value a = c.in(1), b = c.in(2);
  Value sum = c.in(3);
  for (unsigned i = 0; i < parts; ++i) {
    sum = c.ir.compute(
        op::mad, Type::u32,
        {c.ir.compute(op::extract, c.type(0).type, {a, i * width, width}),
         c.ir.compute(op::extract, c.type(1).type, {b, (first_byte + i) * 8, 8}), sum});
  }
  c.ir.assign(c.out(), sum);
}

/// Works on each of four bytes. With one source, the first is zero.
template <const ir::Op& op>
void on_bytes(Context& c) {
  const bool with_sign = is_signed(c.type().type);
  const auto byte = [&](const Value& word, unsigned i) {
    return c.ir.compute(op::extract, with_sign ? Type::s32 : Type::u32, {word, 8 * i, 8});
  };
  const Value a = c.operand_count() == 2 ? Value(ir::constant(0)) : c.in(1),
              b = c.in(c.operand_count() - 1);
  std::array<Operand, 4> bytes;
  for (unsigned i = 0; i < bytes.size(); ++i) {
    Value result = c.ir.compute(op, Type::s32, {byte(a, i), byte(b, i)});
    if (c.has("sat")) result = limited(c, result, Type::s32, 8, with_sign);
    if (c.has("relu")) result = c.ir.compute(op::max, Type::s32, {result, 0});
    bytes.at(i) = result[0];
  }
  c.ir.assign(c.out(), c.ir.pack(bytes, 8));
}

constexpr Since sm_120{120, 92, 'f'};

constexpr Form forms[] = {
    {"add $int|u16x2@90:80|s16x2@90:80", "T T T", {}, direct<op::add>},
    {"add sat s32", "T T T", {}, direct<op::add_saturated>},
    {"sub $int", "T T T", {}, direct<op::sub>},
    {"sub sat s32", "T T T", {}, direct<op::sub_saturated>},
    {"mul lo $int", "T T T", {}, direct<op::mul>},
    {"mul hi $int", "T T T", {}, multiply_high},
    {"mul wide u16|s16|u32|s32", "W T T", {}, multiply_wide},
    {"mad lo $int", "T T T T", {}, direct<op::mad>},
    {"mad hi $int", "T T T T", {}, multiply_high},
    {"mad hi sat s32", "T T T T", {}, multiply_high},
    {"mad wide u16|s16|u32|s32", "W T T W", {}, multiply_wide},
    {"mul24 lo|hi u32|s32", "T T T", {}, multiply_24},
    {"mad24 lo|hi u32|s32", "T T T T", {}, multiply_24},
    {"mad24 hi sat s32", "T T T T", {}, multiply_24},
    {"sad $int", "T T T T", {}, sum_of_differences},
    {"div $int", "T T T", {}, divide<op::div>},
    {"rem $int", "T T T", {}, divide<op::rem>},
    {"abs s16|s32|s64", "T T", {}, direct<op::abs>},
    {"neg s16|s32|s64", "T T", {}, negate},
    {"min $int|u16x2@90:80|s16x2@90:80", "T T T", {}, direct<op::min>},
    {"max $int|u16x2@90:80|s16x2@90:80", "T T T", {}, direct<op::max>},
    {"min relu s32|s16x2", "T T T", {90, 80}, extreme_relu<op::min>},
    {"max relu s32|s16x2", "T T T", {90, 80}, extreme_relu<op::max>},
    {"add cc u32|s32|u64@20:43|s64@20:43", "T T T", {}, extended_add<false>},
    {"addc {cc} u32|s32|u64@20:43|s64@20:43", "T T T", {}, extended_add<true>},
    {"sub cc u32|s32|u64@20:43|s64@20:43", "T T T", {}, extended_subtract<false>},
    {"subc {cc} u32|s32|u64@20:43|s64@20:43", "T T T", {}, extended_subtract<true>},
    {"mad lo|hi cc u32|s32|u64@20:43|s64@20:43", "T T T T", {20, 30}, extended_multiply<false>},
    {"madc lo|hi {cc} u32|s32|u64@20:43|s64@20:43", "T T T T", {20, 30}, extended_multiply<true>},
    {"dp4a u32|s32 u32|s32", "u32 u32 u32 u32", {61, 50}, dot_product<4>},
    {"dp2a lo|hi u32|s32 u32|s32", "u32 u32 u32 u32", {61, 50}, dot_product<2>},
    {"add sat u32|u16x2|s16x2", "T T T", sm_120, direct<op::add_saturated>},
    {"add {sat} u8x4|s8x4", "T T T", sm_120, on_bytes<op::add>},
    {"sub {sat} u8x4|s8x4", "T T T", sm_120, on_bytes<op::sub>},
    {"neg s8x4", "T T", sm_120, on_bytes<op::sub>},
    {"min u8x4|s8x4", "T T T", sm_120, on_bytes<op::min>},
    {"max u8x4|s8x4", "T T T", sm_120, on_bytes<op::max>},
    {"min relu s8x4", "T T T", sm_120, on_bytes<op::min>},
    {"max relu s8x4", "T T T", sm_120, on_bytes<op::max>},
    // ptxas takes these, but the manual gives them no meaning.
    {"addc u16|s16", "T T T"},
    {"subc u16|s16", "T T T"},
    {"madc lo|hi u16|s16", "T T T T", {20, 30}},
    {"addc sat s32", "T T T"},
    {"subc sat s32", "T T T"},
    {"madc hi sat s32", "T T T T", {20, 30}},
};

}  // namespace

std::span<const Form> integer_forms() { return forms; }

}  // namespace lanewise::parser::ptx
