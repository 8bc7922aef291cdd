// Scalar arithmetic, logic and comparisons.
#include "ir/ops/integer.inc"
#include "parser/amdgpu/context.h"

namespace lanewise::parser::amdgpu {
namespace {

using enum Encoding;
using ir::Relation;

/// Makes the result from the sources. It may set SCC, but only after reading them.
using Compute = std::function<Value(Context&)>;

/// The type of the first source, and so of the operation.
Type type_of(Context& c) { return c.row().sources[0].element; }
Type bits_type(Context& c) { return ir::integer_type(bits(type_of(c)), false); }
Type result_type(Context& c) { return c.row().results[0].element; }

/// A SOPK instruction has its register and its 16 bits where others have two sources.
Value second(Context& c) {
  if (c.instruction.encoding() != sopk) return c.source(1);
  const u32 number = c.instruction[Field::simm16];
  return c.row().name.ends_with("_i32") ? static_cast<s16>(number) : static_cast<s32>(number);
}
Value first(Context& c) {
  const bool in_result = c.instruction.encoding() == sopk && !c.row().results.empty();
  return in_result ? c.result() : c.source(0);
}

void set_scc(Context& c, Relation relation, Type type, const Value& a, const Value& b) {
  c.assign(c.scc(), c.compare(relation, type, a, b));
}

/// Moves a pair in one step.
void copy(Context& c, const Value& to, const Value& from) {
  if (to.size() == 1) return c.assign(to, from);
  c.emit(op::bit_or, Type::u64, {to}, {from, 0});
}

auto gives(Compute compute) {
  return [compute = std::move(compute)](Context& c) {
    const Value value = compute(c);
    c.assign(c.result(), value);
  };
}

/// SCC tells whether the result is not zero.
auto tests(Compute compute) {
  return [lower = gives(std::move(compute))](Context& c) {
    lower(c);
    set_scc(c, Relation::less_greater, result_type(c), c.result(), 0);
  };
}

Compute binary(const ir::Op& op) {
  return [&op](Context& c) { return c.compute(op, result_type(c), {first(c), second(c)}); };
}

Value inverted(Context& c, Type type, const Value& value) {
  return c.compute(op::bit_xor, type, {value, -1});
}

/// A shift count or bit number, which wraps at the width of `type`.
Value position(Context& c, const Value& number, Type type) {
  if (number[0].is_constant()) return number[0].value % bits(type);
  return c.compute(op::bit_and, Type::u32, {number[0], bits(type) - 1});
}

auto carrying(const ir::Op& op, bool carry_in) {
  return [&op, carry_in](Context& c) {
    const Value a = c.source(0), b = c.source(1), carry = carry_in ? c.scc() : ir::constant(0);
    c.emit(op, Type::u32, {c.result(), c.scc()}, {a, b, carry});
  };
}

/// SCC tells a signed overflow.
auto add_signed(const ir::Op& op) {
  return gives([&op](Context& c) {
    const Value a = first(c), b = second(c), sum = c.compute(op, Type::u32, {a, b});
    const u32 overflows = &op == &op::add ? 0b0100'0010 : 0b0001'1000;  // By the three signs.
    const Value signs = c.compute(op::bit_logic, Type::u32, {a, b, sum, overflows});
    set_scc(c, Relation::less, Type::s32, signs, 0);
    return sum;
  });
}

Compute extreme(Relation picks_first) {
  return [=](Context& c) {
    const Operand picked = c.compare(picks_first, type_of(c), c.source(0), c.source(1));
    const Value value = c.compute(op::select, Type::u32, {picked, c.source(0), c.source(1)});
    c.assign(c.scc(), picked);
    return value;
  };
}

Value choose(Context& c) {
  if (c.instruction.encoding() == sopk)
    return c.compute(op::select, Type::u32, {c.scc(), second(c), c.result()});
  const Value otherwise = c.instruction.encoding() == sop2 ? c.source(1) : c.result();
  return c.compute(op::select, type_of(c), {c.scc(), c.source(0), otherwise});
}

struct Logic {
  std::string_view name;
  const ir::Op* op;
  bool not_first = false, not_second = false, not_result = false;

  Value operator()(Context& c, Value a, Value b) const {
    const Type type = result_type(c);
    if (not_first) a = inverted(c, type, a);
    if (not_second) b = inverted(c, type, b);
    const Value value = c.compute(*op, type, {a, b});
    return not_result ? inverted(c, type, value) : value;
  }
};

/// In the order of their opcodes. The last two exist only with EXEC as the second operand.
constexpr Logic logics[] = {{"and", &op::bit_and},
                            {"or", &op::bit_or},
                            {"xor", &op::bit_xor},
                            {"andn2", &op::bit_and, false, true},
                            {"orn2", &op::bit_or, false, true},
                            {"nand", &op::bit_and, false, false, true},
                            {"nor", &op::bit_or, false, false, true},
                            {"xnor", &op::bit_xor, false, false, true},
                            {"andn1", &op::bit_and, true},
                            {"orn1", &op::bit_or, true}};

/// The result is EXEC as it was before, or as it is after.
auto on_exec(const Logic& logic, bool saves) {
  return [&logic, saves](Context& c) {
    const Value exec = c.written_scalars(code::exec, 2), source = c.source(0), result = c.result();
    if (saves && result[0] != source[0] && result[0] != exec[0]) {
      copy(c, result, exec);
      c.assign(exec, logic(c, source, exec));
    } else {
      const Value old = c.temporary(2);
      copy(c, old, exec);
      c.assign(exec, logic(c, source, exec));
      copy(c, result, saves ? old : exec);
    }
    set_scc(c, Relation::less_greater, Type::u64, exec, 0);
  };
}

Compute shift(const ir::Op& op) {
  return [&op](Context& c) {
    return c.compute(op, type_of(c), {c.source(0), position(c, c.source(1), type_of(c))});
  };
}

Value bit_mask(Context& c) {
  const Type type = result_type(c);
  return c.compute(op::insert, type,
                   {-1, 0, position(c, c.source(1), type), position(c, c.source(0), type)});
}

Value bit_field(Context& c) {
  const Value length = c.compute(op::extract, Type::u32, {c.source(1), 16, 7});
  return c.compute(op::extract, type_of(c),
                   {c.source(0), position(c, c.source(1), type_of(c)), length});
}

Compute shift_add(unsigned places) {
  return [=](Context& c) -> Value {
    const Value sum =
        c.compute(op::mad_wide, Type::u32, {c.source(0), 1 << places, {c.source(1)[0], {}}});
    set_scc(c, Relation::less_greater, Type::u32, sum[1], 0);
    return sum[0];
  };
}

Compute pack_halves(unsigned low_from, unsigned high_from) {
  return [=](Context& c) {
    const Value low = c.compute(op::shr, Type::u32, {c.source(0), low_from});
    return c.compute(op::insert, Type::u32,
                     {c.compute(op::shr, Type::u32, {c.source(1), high_from}), low, 16, 16});
  };
}

Value source_or_inverse(Context& c, bool ones) {
  return ones ? c.source(0) : inverted(c, type_of(c), c.source(0));
}

Compute count_bits(bool ones) {
  return
      [=](Context& c) { return c.compute(op::popcount, type_of(c), {source_or_inverse(c, ones)}); };
}

/// The zeros above the highest set bit, or -1 if there is none.
Value zeros_above(Context& c, const Value& value) {
  const Value zeros = c.compute(op::leading_zeros, bits_type(c), {value});
  return c.compute(op::select, Type::u32,
                   {c.compare(Relation::equal, bits_type(c), value, 0), -1, zeros});
}

Compute find_first(bool ones) {
  return [=](Context& c) {
    return zeros_above(c, c.compute(op::reverse_bits, type_of(c), {source_or_inverse(c, ones)}));
  };
}

Value find_last(Context& c) {
  if (!is_signed(type_of(c))) return zeros_above(c, c.source(0));
  const Value signs = c.compute(op::shr, type_of(c), {c.source(0), 63});
  return zeros_above(c, c.compute(op::bit_xor, bits_type(c), {c.source(0), signs}));
}

Compute set_bit(u32 bit) {
  return [=](Context& c) {
    const Type type = result_type(c);
    return c.compute(op::insert, type, {bit, c.result(), position(c, c.source(0), type), 1});
  };
}

/// `value` and itself shifted, under a mask.
Value smear(Context& c, Type type, const Value& value, const ir::Op& shift, unsigned places,
            u64 keep) {
  const Value both = c.compute(op::bit_or, type, {value, c.compute(shift, type, {value, places})});
  return c.compute(op::bit_and, type, {both, keep});
}

/// The lowest bit of each four tells whether any of them is set.
Value any_in_quads(Context& c) {
  const Value pairs = smear(c, type_of(c), c.source(0), op::shr, 1, ~u64{0});
  return smear(c, type_of(c), pairs, op::shr, 2, 0x1111'1111'1111'1111);
}

Value whole_quads(Context& c) { return c.compute(op::mul, type_of(c), {any_in_quads(c), 15}); }

Value quad_mask(Context& c) {
  Value value = smear(c, type_of(c), any_in_quads(c), op::shr, 3, 0x0303'0303'0303'0303);
  value = smear(c, type_of(c), value, op::shr, 6, 0x000f'000f'000f'000f);
  value = smear(c, type_of(c), value, op::shr, 12, 0x0000'00ff'0000'00ff);
  return smear(c, type_of(c), value, op::shr, 24, 0xffff);
}

Value replicate_bits(Context& c) {
  Value value{c.source(0)[0], {}};
  for (unsigned places = 16; places != 0; places /= 2) {
    value = smear(c, Type::u64, value, op::shl, places, ~u64{0} / ((u64{1} << places) + 1));
  }
  return c.compute(op::mul, Type::u64, {value, 3});
}

auto compares(Relation relation) {
  return [=](Context& c) { set_scc(c, relation, type_of(c), c.source(0), second(c)); };
}

auto tests_bit(u32 bit) {
  return [=](Context& c) {
    const Value found =
        c.compute(op::extract, type_of(c), {c.source(0), position(c, c.source(1), type_of(c)), 1});
    set_scc(c, Relation::equal, Type::u32, found[0], bit);
  };
}

/// Instructions with a 32-bit form and, at the next opcode, a 64-bit one. T stands for the width.
void add_both_widths(std::vector<Row>& rows) {
  const auto add = [&](std::string_view name, Encoding encoding, unsigned opcode,
                       std::string_view operands, const std::function<void(Context&)>& lower) {
    for (const char* width : {"32", "64"}) {
      std::string types;
      for (const char letter : operands) types += letter == 'T' ? width : std::string(1, letter);
      rows.push_back({fmt::format("s_{}{}", name, width), encoding, opcode++, types, lower});
    }
  };
  for (unsigned i = 0; i < 8; ++i) {
    add(fmt::format("{}_b", logics[i].name), sop2, 12 + 2 * i, "bT = bT bT",
        tests([i](Context& c) { return logics[i](c, c.source(0), c.source(1)); }));
  }
  add("cselect_b", sop2, 10, "bT = bT bT", gives(choose));
  add("lshl_b", sop2, 28, "bT = bT u32", tests(shift(op::shl)));
  add("lshr_b", sop2, 30, "bT = bT u32", tests(shift(op::shr)));
  add("ashr_i", sop2, 32, "sT = sT u32", tests(shift(op::shr)));
  add("bfm_b", sop2, 34, "bT = u32 u32", gives(bit_mask));
  add("mov_b", sop1, 0, "bT = bT", [](Context& c) { copy(c, c.result(), c.source(0)); });
  add("cmov_b", sop1, 2, "bT = bT", gives(choose));
  add("not_b", sop1, 4, "bT = bT", tests([](Context& c) { return source_or_inverse(c, false); }));
  add("wqm_b", sop1, 6, "bT = bT", tests(whole_quads));
  add("brev_b", sop1, 8, "bT = bT",
      gives([](Context& c) { return c.compute(op::reverse_bits, type_of(c), {c.source(0)}); }));
  add("bcnt0_i32_b", sop1, 10, "b32 = bT", tests(count_bits(false)));
  add("bcnt1_i32_b", sop1, 12, "b32 = bT", tests(count_bits(true)));
  add("ff0_i32_b", sop1, 14, "b32 = bT", gives(find_first(false)));
  add("ff1_i32_b", sop1, 16, "b32 = bT", gives(find_first(true)));
  add("flbit_i32_b", sop1, 18, "b32 = bT", gives(find_last));
  add("bitset0_b", sop1, 24, "bT = u32", gives(set_bit(0)));
  add("bitset1_b", sop1, 26, "bT = u32", gives(set_bit(1)));
  add("quadmask_b", sop1, 40, "bT = bT", tests(quad_mask));
}

void add_comparisons(std::vector<Row>& rows) {
  constexpr std::pair<std::string_view, Relation> relations[] = {
      {"eq", Relation::equal},   {"lg", Relation::less_greater},
      {"gt", Relation::greater}, {"ge", Relation::greater_equal},
      {"lt", Relation::less},    {"le", Relation::less_equal}};
  for (unsigned i = 0; i < 12; ++i) {
    const auto [name, relation] = relations[i % 6];
    const std::string_view suffix = i < 6 ? "i32" : "u32", type = i < 6 ? "s32" : "u32";
    rows.push_back({fmt::format("s_cmp_{}_{}", name, suffix), sopc, i,
                    fmt::format("= {0} {0}", type), compares(relation)});
    rows.push_back({fmt::format("s_cmpk_{}_{}", name, suffix), sopk, 2 + i,
                    fmt::format("= {} hex", type), compares(relation)});
  }
}

Value absolute_difference(Context& c) {
  return c.compute(op::abs, Type::s32, {binary(op::sub)(c)});
}

Compute extend_from(Type type) {
  return [=](Context& c) { return c.extend(c.source(0), type, 1); };
}

}  // namespace

std::vector<Row> scalar_rows() {
  std::vector<Row> rows{
      {"s_add_u32", sop2, 0, "u32 = u32 u32", carrying(op::add_carry, false)},
      {"s_sub_u32", sop2, 1, "u32 = u32 u32", carrying(op::sub_borrow, false)},
      {"s_add_i32", sop2, 2, "s32 = s32 s32", add_signed(op::add)},
      {"s_sub_i32", sop2, 3, "s32 = s32 s32", add_signed(op::sub)},
      {"s_addc_u32", sop2, 4, "u32 = u32 u32", carrying(op::add_carry, true)},
      {"s_subb_u32", sop2, 5, "u32 = u32 u32", carrying(op::sub_borrow, true)},
      {"s_min_i32", sop2, 6, "s32 = s32 s32", gives(extreme(Relation::less))},
      {"s_min_u32", sop2, 7, "u32 = u32 u32", gives(extreme(Relation::less))},
      {"s_max_i32", sop2, 8, "s32 = s32 s32", gives(extreme(Relation::greater_equal))},
      {"s_max_u32", sop2, 9, "u32 = u32 u32", gives(extreme(Relation::greater_equal))},
      {"s_mul_i32", sop2, 36, "s32 = s32 s32", gives(binary(op::mul))},
      {"s_bfe_u32", sop2, 37, "u32 = u32 u32", tests(bit_field)},
      {"s_bfe_i32", sop2, 38, "s32 = s32 u32", tests(bit_field)},
      {"s_bfe_u64", sop2, 39, "u64 = u64 u32", tests(bit_field)},
      {"s_bfe_i64", sop2, 40, "s64 = s64 u32", tests(bit_field)},
      {"s_absdiff_i32", sop2, 42, "s32 = s32 s32", tests(absolute_difference)},
      {"s_mul_hi_u32", sop2, 44, "u32 = u32 u32", gives(binary(op::mul_high))},
      {"s_mul_hi_i32", sop2, 45, "s32 = s32 s32", gives(binary(op::mul_high))},
      {"s_lshl1_add_u32", sop2, 46, "u32 = u32 u32", gives(shift_add(1))},
      {"s_lshl2_add_u32", sop2, 47, "u32 = u32 u32", gives(shift_add(2))},
      {"s_lshl3_add_u32", sop2, 48, "u32 = u32 u32", gives(shift_add(3))},
      {"s_lshl4_add_u32", sop2, 49, "u32 = u32 u32", gives(shift_add(4))},
      {"s_pack_ll_b32_b16", sop2, 50, "b32 = b32 b32", gives(pack_halves(0, 0))},
      {"s_pack_lh_b32_b16", sop2, 51, "b32 = b32 b32", gives(pack_halves(0, 16))},
      {"s_pack_hh_b32_b16", sop2, 52, "b32 = b32 b32", gives(pack_halves(16, 16))},
      {"s_movk_i32", sopk, 0, "s32 = hex", gives(second)},
      {"s_cmovk_i32", sopk, 1, "s32 = hex", gives(choose)},
      {"s_addk_i32", sopk, 14, "s32 = hex", add_signed(op::add)},
      {"s_mulk_i32", sopk, 15, "s32 = hex", gives(binary(op::mul))},
      {"s_flbit_i32", sop1, 20, "s32 = s32", gives(find_last)},
      {"s_flbit_i32_i64", sop1, 21, "s32 = s64", gives(find_last)},
      {"s_sext_i32_i8", sop1, 22, "s32 = s32", gives(extend_from(Type::s8))},
      {"s_sext_i32_i16", sop1, 23, "s32 = s32", gives(extend_from(Type::s16))},
      {"s_abs_i32", sop1, 48, "s32 = s32",
       tests([](Context& c) { return c.compute(op::abs, Type::s32, {c.source(0)}); })},
      {"s_andn1_wrexec_b64", sop1, 53, "b64 = b64", on_exec(logics[8], false)},
      {"s_andn2_wrexec_b64", sop1, 54, "b64 = b64", on_exec(logics[3], false)},
      {"s_bitreplicate_b64_b32", sop1, 55, "b64 = b32", gives(replicate_bits)},
      {"s_bitcmp0_b32", sopc, 12, "= b32 u32", tests_bit(0)},
      {"s_bitcmp1_b32", sopc, 13, "= b32 u32", tests_bit(1)},
      {"s_bitcmp0_b64", sopc, 14, "= b64 u32", tests_bit(0)},
      {"s_bitcmp1_b64", sopc, 15, "= b64 u32", tests_bit(1)},
      {"s_cmp_eq_u64", sopc, 18, "= u64 u64", compares(Relation::equal)},
      {"s_cmp_lg_u64", sopc, 19, "= u64 u64", compares(Relation::less_greater)},
  };
  for (unsigned i = 0; i < std::size(logics); ++i) {
    rows.push_back({fmt::format("s_{}_saveexec_b64", logics[i].name), sop1, i < 8 ? 32 + i : 43 + i,
                    "b64 = b64", on_exec(logics[i], true)});
  }
  add_both_widths(rows);
  add_comparisons(rows);
  return rows;
}

}  // namespace lanewise::parser::amdgpu
