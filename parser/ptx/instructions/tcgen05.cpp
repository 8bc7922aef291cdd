// `tcgen05` but for its products: tensor memory, and the moves into and out of it.
#include "parser/ptx/instructions/tcgen05.h"

#include "ir/ops/integer.inc"
#include "ir/ops/tensor_memory.inc"

namespace lanewise::parser::ptx {
namespace {

using ir::TmemShape;

Value read_columns(Context& c, bool allocates) {
  const Expression& count = c.operand(1);
  if (count.kind == Expression::Kind::integer) {
    const std::string_view problem = ir::columns_problem(count.bits, allocates);
    if (!problem.empty()) c.invalid(count, "{}", problem);
  }
  return c.in(1);
}

void allocate(Context& c) {
  const Operand columns = read_columns(c, true)[0], blocks = ir::constant(read_cta_group(c));
  const ir::Address result{ir::Space::shared, read_short_address(c, 0)};
  auto& inputs = c.ir.access(op::tmem_allocate, Type::none, result, sizeof(u32)).inputs;
  inputs.insert(inputs.end(), {columns, blocks});
}

void deallocate(Context& c) {
  read_cta_group(c);
  c.ir.emit(op::tmem_free, {}, {c.in(0), read_columns(c, false)});
}

void relinquish(Context& c) {
  read_cta_group(c);
  c.ir.emit(op::tmem_relinquish);
}

template <bool loads>
void move(Context& c) {
  const auto shape =
      static_cast<TmemShape>(c.which("32x32b|16x32bx2|16x64b|16x128b|16x256b").value_or(0));
  const unsigned repeats = 1U << c.which("x1|x2|x4|x8|x16|x32|x64|x128").value_or(0);
  unsigned count = repeats;
  if (shape >= TmemShape::l16b128) count *= shape == TmemShape::l16b128 ? 2 : 4;
  if (count > 128) c.invalid("this shape and repeat count would take more than 128 registers");
  const bool twice = shape == TmemShape::l16b32_twice;
  const Fragment data =
      loads ? written_fragment(c, 0, "b32", count) : read_fragment(c, twice ? 2 : 1, "b32", count);
  ir::Instruction& instruction =
      c.ir.emit(loads ? op::tmem_load : op::tmem_store, {},
                {read_short_address(c, loads ? 1 : 0), twice ? c.immediate(loads ? 2 : 1) : 0,
                 c.which("pack::16b|unpack::16b") ? 2 : 1})
          .with(shape);
  const auto append = [&](auto& to) { to.insert(to.end(), data.begin(), data.end()); };
  loads ? append(instruction.results) : append(instruction.inputs);
}

void wait(Context& c) { c.ir.emit(op::tmem_wait).with(c.which("wait::ld|wait::st").value_or(0)); }

void fence(Context& c) {
  c.ir.emit(op::tmem_fence)
      .with(c.which("fence::before_thread_sync|fence::after_thread_sync").value_or(0));
}

void copy(Context& c) {
  const unsigned shape =
      c.which("128x256b|128x128b|4x256b|warpx2::02_13|warpx2::01_23|warpx4").value_or(0);
  c.ir.emit(op::tmem_copy, {},
            {read_short_address(c, 0), read_cta_group(c), c.in(1), read_packed_bits(c)})
      .with(shape);
}

void shift(Context& c) {
  c.ir.emit(op::tmem_shift, {}, {read_short_address(c, 0), read_cta_group(c)});
}

void commit(Context& c) {
  read_cta_group(c);
  const bool multicast = c.has("multicast::cluster");
  c.ir.emit(op::tmem_commit, {},
            {read_short_address(c, 0), multicast ? read_register(c, 1, "b16") : Value(0)})
      .with(multicast);
}

// clang-format off
#define REPEATS "x1|x2|x4|x8|x16|x32|x64|x128"
#define SHAPES "32x32b|16x64b|16x128b|16x256b"
#define UNPACKING "{b8x16} {b6x16_p32|b4x16_p64}"
#define COMMIT "tcgen05 commit $pair mbarrier::arrive::one ~{shared::cluster} "

constexpr Form forms[] = {
    {"tcgen05 alloc $pair sync aligned ~{shared::cta} b32", "* u32", tcgen05, allocate},
    {"tcgen05 dealloc $pair sync aligned b32", "u32 u32", tcgen05, deallocate},
    {"tcgen05 relinquish_alloc_permit $pair sync aligned", "", tcgen05, relinquish},
    {"tcgen05 ld sync ~{aligned} " SHAPES " " REPEATS " {pack::16b} b32", "* *", tcgen05, move<true>},
    {"tcgen05 ld sync ~{aligned} 16x32bx2 " REPEATS " {pack::16b} b32", "* * *", tcgen05, move<true>},
    {"tcgen05 st sync ~{aligned} " SHAPES " " REPEATS " {unpack::16b} b32", "* *", tcgen05, move<false>},
    {"tcgen05 st sync ~{aligned} 16x32bx2 " REPEATS " {unpack::16b} b32", "* * *", tcgen05, move<false>},
    {"tcgen05 red", "", {101, 88, 'f', 110}},
    {"tcgen05 wait::ld|wait::st sync aligned", "", tcgen05, wait},
    {"tcgen05 fence::before_thread_sync|fence::after_thread_sync", "", tcgen05, fence},
    {"tcgen05 cp $pair 128x256b|128x128b|4x256b " UNPACKING, "* b64", tcgen05, copy},
    {"tcgen05 cp $pair 64x128b warpx2::02_13|warpx2::01_23 " UNPACKING, "* b64", tcgen05, copy},
    {"tcgen05 cp $pair 32x128b warpx4 " UNPACKING, "* b64", tcgen05, copy},
    {"tcgen05 shift $pair down", "*", {100, 86, 'a', 110}, shift},
    {COMMIT "b64", "*", tcgen05, commit},
    {COMMIT "multicast::cluster b64", "* b16", tcgen05, commit},
};
// clang-format on

}  // namespace

std::span<const Form> tcgen05_forms() { return forms; }

unsigned read_cta_group(Context& c) {
  const unsigned blocks = c.which("cta_group::1|cta_group::2").value_or(0) + 1;
  const unsigned before = std::exchange(c.kernel.cta_group, blocks);
  if (before != 0 && before != blocks)
    c.invalid(fmt::format("this kernel has already used .cta_group::{}", before));
  return blocks;
}

/// A generic address in shared memory has the shared address in its low word, and compilers rely
/// on the hardware to ignore the high one.
Operand read_short_address(Context& c, unsigned index) {
  const ir::Address address = c.address(index, StateSpace::shared);
  if (address.offset == 0) return address.base[0];
  return c.ir.compute(op::add, Type::u32, {address.base[0], address.offset})[0];
}

}  // namespace lanewise::parser::ptx
