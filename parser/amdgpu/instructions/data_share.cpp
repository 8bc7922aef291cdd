// The local data share, and the moves between lanes that use its crossbar.
#include <bit>
#include <variant>

#include "ir/ops/exchange.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/lanes.inc"
#include "ir/ops/wave_sync.inc"
#include "parser/amdgpu/instructions/transfer.h"
#include "parser/amdgpu/kernel_lowering.h"
#include "parser/amdgpu/routes.h"

namespace lanewise::parser::amdgpu {
namespace {

using ir::Combine;
using ir::Space;
using ir::Update;
constexpr Encoding ds = Encoding::ds;

ir::Address address_of(Context& c) {
  const s32 offset = c.instruction.offset();
  if (!c.row().has(quirk::no_address)) return {Space::shared, c.read(Slot::Role::address), offset};
  const Value base = c.compute(op::bit_and, Type::u32, {c.scalars(code::m0), 0xffff});
  return {Space::shared, c.compute(op::mad, Type::u32, {c.lowering.lane_id(), 4, base}), offset};
}

constexpr Transfer transfers[] = {
    {"write_b32", 13, Type::u32},
    {"write_addtid_b32", 29, Type::u32},
    {"write_b8", 30, Type::u8},
    {"write_b16", 31, Type::u16},
    {"read_b32", 54, Type::u32},
    {"read_i8", 57, Type::s8},
    {"read_u8", 58, Type::u8},
    {"read_i16", 59, Type::s16},
    {"read_u16", 60, Type::u16},
    {"write_b64", 77, Type::u32, 2},
    {"write_b8_d16_hi", 84, Type::u8, 1, Half::high},
    {"write_b16_d16_hi", 85, Type::u16, 1, Half::high},
    {"read_u8_d16", 86, Type::u8, 1, Half::low},
    {"read_u8_d16_hi", 87, Type::u8, 1, Half::high},
    {"read_i8_d16", 88, Type::s8, 1, Half::low},
    {"read_i8_d16_hi", 89, Type::s8, 1, Half::high},
    {"read_u16_d16", 90, Type::u16, 1, Half::low},
    {"read_u16_d16_hi", 91, Type::u16, 1, Half::high},
    {"read_b64", 118, Type::u32, 2},
    {"read_addtid_b32", 182, Type::u32},
    {"write_b96", 222, Type::u32, 3},
    {"write_b128", 223, Type::u32, 4},
    {"read_b96", 254, Type::u32, 3},
    {"read_b128", 255, Type::u32, 4},
};

auto lower_transfer(const Transfer& transfer) {
  return [&transfer](Context& c) { plain_transfer(c, transfer, address_of(c)); };
}

/// The addresses of an instruction with two. Its offsets count elements, or rows of 64 of them.
std::array<ir::Address, 2> two_addresses(Context& c, unsigned words) {
  const s32 unit = 4 * words * (c.row().name.find("st64") == std::string::npos ? 1 : 64);
  const Value base = c.read(Slot::Role::address);
  const s32 offsets = c.instruction.offset();
  return {
      {{Space::shared, base, offsets % 256 * unit}, {Space::shared, base, offsets / 256 * unit}}};
}

void read_two(Context& c) {
  const Words result = c.result_words();
  const std::size_t words = result.size() / 2;
  const auto addresses = two_addresses(c, words);
  // The half that overwrites the address goes last.
  const bool swapped =
      result[0] == addresses[0].base[0] || result[words - 1] == addresses[0].base[0];
  for (const unsigned i : {swapped ? 1 : 0, swapped ? 0 : 1}) {
    c.load(std::span(result).subspan(i * words, words), Type::u32, addresses[i], 1);
  }
}

void write_two(Context& c) {
  const auto addresses = two_addresses(c, c.row().sources[0].words);
  c.store(addresses[0], Type::u32, c.source_words(0), 1);
  if (addresses[0].offset != addresses[1].offset)
    c.store(addresses[1], Type::u32, c.source_words(1), 1);
}

void exchange_two(Context& c) {
  const Type type = c.row().sources[0].element;
  const auto addresses = two_addresses(c, words(type));
  Value old = emit_atomic(c, addresses[0], type, Combine::exchange, c.source(0));
  const bool once = addresses[0].offset == addresses[1].offset;
  const Value second =
      once ? old : emit_atomic(c, addresses[1], type, Combine::exchange, c.source(1));
  for (const Operand word : second) old.push_back(word);
  c.assign(c.result(), old);
}

using Rule = std::variant<Combine, Update>;

auto lower_atomic(Type type, Rule rule) {
  return [=](Context& c) {
    const Value first = c.source(0), second = c.row().sources.size() > 1 ? c.source(1) : Value{};
    Value old;
    if (const auto* how = std::get_if<Combine>(&rule)) {
      old = emit_atomic(c, address_of(c), type, *how, first, second);
    } else {
      old = c.temporary(words(type));
      emit_update(c, old, address_of(c), type, std::get<Update>(rule), first,
                  second.size() == 0 ? first : second);
    }
    if (!c.row().results.empty()) c.assign(c.result(), old);
  };
}

void exchange_marked(Context& c) {
  const ir::Address given = address_of(c);
  const Value sum = c.compute(op::add, Type::u32, {given.base, given.offset});
  const Value base = c.compute(op::bit_and, Type::u32, {sum, ~7}), old = c.temporary(2);
  for (s32 i = 0; i < 2; ++i) {
    emit_update(c, old[i], {Space::shared, base, 4 * i}, Type::u32, Update::marked_exchange,
                c.source(0)[i], ir::constant(0));
  }
  c.assign(c.result(), old);
}

/// Moves a counter by the number of active lanes, and gives them all its old value.
auto count_lanes(Combine how) {
  return [=](Context& c) {
    c.set_scalar(true);
    const Value count = c.compute(op::popcount, Type::u64, {c.scalars(code::exec, 2)});
    const Words old = in_one_lane(c, [&] {
      return Words{
          emit_atomic(c, {Space::shared, 0, c.instruction.offset()}, Type::u32, how, count)[0]};
    });
    c.set_scalar(false);
    c.assign(c.result(), old[0]);
  };
}

u32 swizzled_lane(u32 pattern, u32 lane) {
  const u32 mask = pattern & 31, amount = pattern >> 5 & 31;
  if (pattern >= 0xe000)
    return __builtin_bitreverse32(lane) >> 27 >> std::popcount(mask) | (lane & mask);
  if (pattern >= 0xc000)
    return (lane & mask) | (((pattern & 0x400) != 0 ? lane - amount : lane + amount) & ~mask);
  if (pattern >= 0x8000) return (lane & ~3) | (pattern >> 2 * (lane & 3) & 3);
  return ((lane & mask) | amount) ^ pattern >> 10;
}

void swizzle(Context& c) {
  Route sources{};
  for (u32 lane = 0; lane < 64; ++lane)
    sources[lane] = (lane & 32) | (swizzled_lane(c.instruction.offset(), lane) & 31);
  const Operand value = c.read(Slot::Role::address)[0];
  c.assign(c.result(), follow(c, sources, value, ir::MissingSource::zero).value);
}

Value addressed_lane(Context& c) {
  Value address = c.read(Slot::Role::address);
  if (c.instruction.offset() != 0)
    address = c.compute(op::add, Type::u32, {address, c.instruction.offset()});
  return c.compute(op::extract, Type::u32, {address, 2, 6});
}

void permute(Context& c) { c.emit(op::send_lanes, {c.result()}, {c.source(0), addressed_lane(c)}); }

/// An inactive lane gives zero.
void permute_backward(Context& c) {
  const Value lane = addressed_lane(c);
  const Value value = c.compute(op::permute_lanes, Type::none, {c.source(0), lane});
  const Value active = c.compute(op::shr, Type::u64, {c.scalars(code::exec, 2), lane});
  c.emit(op::bit_and, Type::u32, {c.result()},
         {value, c.compute(op::extract, Type::s32, {active[0], 0, 1})});
}

auto read_transposed(unsigned bits) {
  return [=](Context& c) {
    const Value rows = c.temporary(c.row().results[0].words);
    c.load({rows.begin(), rows.end()}, Type::u32, address_of(c), bits == 6 ? 4 : 8);
    c.emit(op::transpose_lanes, {c.result()}, {bits, rows});
  };
}

void add_atomics(std::vector<Row>& rows) {
  const auto add = [&](std::string_view name, std::string_view suffix, unsigned opcode,
                       unsigned returning, Type type, Rule rule) {
    const bool two = name == "mskor" || name == "cmpst";
    const std::string data = fmt::format("b{}", bits(type)),
                      sources = "= " + data + (two ? " " + data : "");
    if (name != "wrxchg")
      rows.push_back(
          {fmt::format("ds_{}_{}", name, suffix), ds, opcode, sources, lower_atomic(type, rule)});
    rows.push_back({fmt::format("ds_{}_rtn_{}", name, suffix), ds, returning, data + ' ' + sources,
                    lower_atomic(type, rule)});
  };
  struct Kind {
    std::string_view name;
    char letter;
    unsigned opcode;
    Rule rule;
  };
  constexpr Kind kinds[] = {{"add", 'u', 0, Combine::add},
                            {"sub", 'u', 1, Combine::sub},
                            {"rsub", 'u', 2, Update::reverse_sub},
                            {"inc", 'u', 3, Combine::inc},
                            {"dec", 'u', 4, Combine::dec},
                            {"min", 'i', 5, Combine::min},
                            {"max", 'i', 6, Combine::max},
                            {"min", 'u', 7, Combine::min},
                            {"max", 'u', 8, Combine::max},
                            {"and", 'b', 9, Combine::bit_and},
                            {"or", 'b', 10, Combine::bit_or},
                            {"xor", 'b', 11, Combine::bit_xor},
                            {"mskor", 'b', 12, Update::mask_or},
                            {"wrxchg", 'b', 13, Combine::exchange},
                            {"cmpst", 'b', 16, Combine::compare_exchange},
                            {"cmpst", 'f', 17, Update::compare_store},
                            {"min", 'f', 18, Update::min},
                            {"max", 'f', 19, Update::max}};
  for (const unsigned width : {32, 64}) {
    const Type floating = width == 32 ? Type::f32 : Type::f64;
    for (const auto& [name, letter, opcode, rule] : kinds) {
      const unsigned number = opcode + 2 * (width - 32);
      add(name, fmt::format("{}{}", letter, width), number, number + 32,
          letter == 'f' ? floating : ir::integer_type(width, letter == 'i'), rule);
    }
  }
  add("add", "f32", 21, 53, Type::f32, Combine::add);
  add("add", "f64", 92, 124, Type::f64, Combine::add);
  add("pk_add", "f16", 23, 183, Type::f16x2, Combine::add);
  add("pk_add", "bf16", 24, 184, Type::bf16x2, Combine::add);
}

void add_pairs(std::vector<Row>& rows) {
  for (const unsigned width : {32, 64}) {
    for (const unsigned far : {0, 1}) {
      const unsigned step = 2 * (width - 32) + far;
      const std::string_view stride = far != 0 ? "st64" : "";
      const std::string both = fmt::format("b{} ", 2 * width),
                        each = fmt::format("= b{0} b{0}", width);
      const auto add = [&](std::string name, unsigned opcode, std::string operands, auto lower) {
        rows.push_back({std::move(name), ds, opcode + step, std::move(operands), lower, Chip::both,
                        quirk::two_offsets});
      };
      add(fmt::format("ds_write2{}_b{}", stride, width), 14, each, write_two);
      add(fmt::format("ds_wrxchg2{}_rtn_b{}", stride, width), 46, both + each, exchange_two);
      add(fmt::format("ds_read2{}_b{}", stride, width), 55, both, read_two);
    }
  }
}

/// A queue can use the global wave sync unit only if the kernel driver has granted it.
/// The opcodes are in the order of the op's variants.
void synchronise_waves(Context& c) {
  constexpr unsigned first_opcode = 152;
  const Value count = c.slot(Slot::Role::source) != nullptr ? c.source(0) : Value{0};
  c.field(Field::gds);
  c.set_scalar(true);
  const Value base = c.compute(op::shr, Type::u32, {c.scalars(code::m0), 16});
  const Value counter = c.compute(op::add, Type::u32, {base, c.field(Field::offset)});
  c.emit(op::wave_sync, {}, {counter, count}).with(c.row().opcode - first_opcode);
}

Row wave_sync(std::string name, unsigned opcode, std::string operands) {
  return {std::move(name),
          ds,
          opcode,
          std::move(operands),
          synchronise_waves,
          Chip::both,
          quirk::no_address | quirk::gds};
}

}  // namespace

std::vector<Row> data_share_rows() {
  std::vector<Row> rows{
      {"ds_nop", ds, 20, "", no_effect, Chip::both, quirk::no_address},
      {"ds_wrap_rtn_b32", ds, 52, "b32 = b32 b32", lower_atomic(Type::u32, Update::wrap)},
      {"ds_swizzle_b32", ds, 61, "b32", swizzle, Chip::both, quirk::swizzle},
      {"ds_permute_b32", ds, 62, "b32 = b32", permute},
      {"ds_bpermute_b32", ds, 63, "b32 = b32", permute_backward},
      {"ds_condxchg32_rtn_b64", ds, 126, "b64 = b64", exchange_marked},
      {"ds_consume", ds, 189, "b32", count_lanes(Combine::sub), Chip::both, quirk::no_address},
      {"ds_append", ds, 190, "b32", count_lanes(Combine::add), Chip::both, quirk::no_address},
      {"ds_read_b64_tr_b4", ds, 224, "b64", read_transposed(4), Chip::gfx950, 0, Basis::assumed},
      {"ds_read_b96_tr_b6", ds, 225, "u:b96", read_transposed(6), Chip::gfx950, 0, Basis::assumed},
      {"ds_read_b64_tr_b8", ds, 226, "b64", read_transposed(8), Chip::gfx950},
      {"ds_read_b64_tr_b16", ds, 227, "b64", read_transposed(16), Chip::gfx950},
      wave_sync("ds_gws_sema_release_all", 152, ""),
      wave_sync("ds_gws_init", 153, "= b32"),
      wave_sync("ds_gws_sema_v", 154, ""),
      wave_sync("ds_gws_sema_br", 155, "= b32"),
      wave_sync("ds_gws_sema_p", 156, ""),
      wave_sync("ds_gws_barrier", 157, "= b32"),
  };
  for (const Transfer& transfer : transfers) {
    const bool by_lane = transfer.name.ends_with("addtid_b32");
    rows.push_back({fmt::format("ds_{}", transfer.name), ds, transfer.opcode, transfer.operands(),
                    lower_transfer(transfer), Chip::both, by_lane ? quirk::no_address : 0});
  }
  add_atomics(rows);
  add_pairs(rows);
  return rows;
}

}  // namespace lanewise::parser::amdgpu
