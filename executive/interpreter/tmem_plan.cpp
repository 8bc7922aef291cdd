#include "executive/interpreter/tmem_plan.h"

#include "executive/interpreter/block.h"
#include "executive/interpreter/frame.h"

namespace lanewise::executive {
namespace {

using ir::Type;
using Kind = ir::TmemProduct::Kind;
using Source = ir::WarpProduct::Source;

Type factor_type(Kind kind, u32 code) {
  using enum Type;
  static constexpr Type types[][8] = {{f16, bf16},
                                      {none, none, tf32},
                                      {e4m3, e5m2, none, e2m3, e3m2, e2m1},
                                      {u8, s8},
                                      {e4m3, e5m2, none, e2m3, e3m2, e2m1},
                                      {none, e2m1},
                                      {none, e2m1}};
  return types[static_cast<unsigned>(kind)][code];
}

bool can_sum(Kind kind, Type factor, Type sums) {
  if (kind == Kind::i8) return sums == Type::s32;
  return sums == Type::f32 || (sums == Type::f16 && (factor == Type::f16 || kind == Kind::f8f6f4));
}

}  // namespace

void check_matrix_descriptor(const Frame& frame, unsigned lane, u64 descriptor, bool transposed,
                             unsigned element_bits) {
  const auto refuse = [&](std::string_view problem) {
    frame.fail(ErrorKind::illegal_instruction, lane,
               fmt::format("bad matrix descriptor {:#x}: {}", descriptor, problem));
  };
  const u64 swizzle = descriptor >> 61;
  if (swizzle != 1 && swizzle % 2 != 0) refuse("its swizzle is unknown");
  if ((swizzle == 1) != (transposed && element_bits == 32))
    refuse("a transposed tf32 matrix, and no other, has the swizzle of 32-byte atoms");
  if ((descriptor >> 52 & 1) != 0) refuse("only sm_103a takes an absolute leading address");
}

template <class... Args>
void TmemPlan::require(bool holds, fmt::format_string<Args...> format, const Args&... args) const {
  if (holds) return;
  frame.fail(ErrorKind::illegal_instruction, thread,
             fmt::format("bad instruction descriptor {:#x}: {}", word(Input::descriptor),
                         fmt::vformat(format, fmt::make_format_args(args...))));
}

TmemPlan::TmemPlan(const Frame& frame, unsigned thread)
    : frame(frame),
      thread(thread),
      form(static_cast<const ir::TmemProduct&>(*frame.source().detail)),
      blocks(frame.constant(Input::blocks)),
      group(frame, thread, blocks),
      d(word(Input::d)) {
  read_types();
  read_shape();
  read_sparsity();
  check_shared();
  if (d.lane != 0 && (!half_idle_ || d.lane != TensorMemory::slab_lanes)) {
    frame.fail(ErrorKind::illegal_address, thread,
               fmt::format("D must start at lane 0{} of tensor memory, not {}",
                           half_idle_ ? " or 16" : "", d.lane));
  }
  (void)place(word(Input::d), product.columns / parts, "D");
  if (form.a_in_tmem) a_column = place(word(Input::a), product.row_words(), "A");
  if (form.scales != 0) read_scales();
}

u32 TmemPlan::word(unsigned input) const { return frame.words(input)[thread]; }
u64 TmemPlan::pair(unsigned input) const { return frame.pair(input, thread); }

u32 TmemPlan::field(unsigned first, unsigned width) const {
  return word(Input::descriptor) >> first & low_bits(width);
}

void TmemPlan::read_types() {
  static constexpr Type sum_types[] = {Type::f16, Type::f32, Type::s32, Type::none};
  const Type a = factor_type(form.kind, field(7, 3)), b = factor_type(form.kind, field(10, 3));
  if (form.scales == 0) sums = sum_types[field(4, 2)];
  require(a != Type::none && b != Type::none && (form.kind != Kind::f16 || a == b) &&
              can_sum(form.kind, a, sums),
          "its types are not those of the instruction's kind");
  product.a = {a, field(15, 1) != 0 ? Source::shared_transposed : Source::shared};
  product.b = {b, field(16, 1) != 0 ? Source::shared_transposed : Source::shared};
  if (form.kind < Kind::mxf4) {
    a_packed = std::min(bits(a), 8U);
    b_packed = std::min(bits(b), 8U);
    if (a == Type::e2m1) product.a.type = Type::e2m3;
    if (b == Type::e2m1) product.b.type = Type::e2m3;
  }
  require(form.kind != Kind::i8 || field(13, 2) == 0, "integers cannot be negated");
  product.negated = field(13, 1) != field(14, 1);
  product.saturates = form.kind == Kind::i8 && field(3, 1) != 0;
}

void TmemPlan::read_shape() {
  const u32 m = form.scales != 0 ? field(27, 2) * 128 : field(24, 5) * 16, n = field(17, 6) * 8;
  rows_ = m / blocks;
  product.columns = n;
  product.depth = (form.sparse ? 512 : 256) / stored_bits(product.a.type);
  require(form.kind < Kind::mxf4 || field(31, 1) == 0, "only sm_103a has a K of 96");

  half_idle_ = rows_ == 64 && !form.stationary && (blocks == 1 || form.sparse);
  const bool has_rows = rows_ == 128 || (rows_ == 64 && (!half_idle_ || form.scales == 0)) ||
                        (rows_ == 32 && form.stationary);
  const bool transposes_bytes =
      product.b.source == Source::shared_transposed && stored_bits(product.b.type) == 8;
  const bool coarse = transposes_bytes || (form.kind == Kind::i8 && (blocks == 2 || n > 32));
  const bool has_columns = form.stationary
                               ? n == 64 || n == 128 || (n == 256 && !form.sparse)
                               : n != 0 && n <= 256 && n % ((coarse ? 16 : 8) * blocks) == 0;
  require(has_rows && has_columns, "this instruction has no shape of {} rows and {} columns", m, n);
  if (!half_idle_) parts = ir::tmem_lanes / rows_;
}

void TmemPlan::read_sparsity() {
  require((field(2, 1) != 0) == form.sparse, "its sparsity is not the instruction's");
  product.sparse = form.sparse;
  if (!form.sparse) return;
  // A row has 32 bits of metadata in either of two columns, or 64 bits in both.
  const bool wide = stored_bits(product.a.type) >= 16;
  const u32 selector = form.scales == 0 ? field(0, 2) : 0;
  require(selector < (wide ? 2U : 1U), "this kind has no sparsity selector {}", selector);
  metadata_column = place(word(Input::metadata) + selector, wide ? 1 : 2, "sparsity metadata");
}

void TmemPlan::check_shared() {
  const bool a_transposed = product.a.source == Source::shared_transposed,
             b_transposed = product.b.source == Source::shared_transposed;
  const unsigned width = stored_bits(product.a.type);
  require(width > 4 || !(a_transposed || b_transposed), "this kind cannot transpose");
  require(!form.a_in_tmem || !a_transposed, "A cannot be transposed in tensor memory");
  if (!form.a_in_tmem) check_matrix_descriptor(frame, thread, pair(Input::a), a_transposed, width);
  check_matrix_descriptor(frame, thread, pair(Input::b), b_transposed, width);
  column_shift = pair(Input::column_mask) >> 56 & 63;
  if (b_transposed && column_shift * width % 128 != 0) {
    frame.fail(ErrorKind::unsupported, thread,
               "a shift of a transposed B by a part of 16 bytes is not supported");
  }
}

void TmemPlan::read_scales() {
  product.scales = form.scales;
  product.scale_type = field(23, 1) != 0 ? Type::e8m0 : Type::ue4m3;
  require(product.scale_type == Type::e8m0 || form.scales == 4,
          "only kind::mxf4nvf4 with four scales takes ue4m3");
  a_scale_byte = field(29, 2);
  b_scale_byte = field(4, 2);
  require(a_scale_byte % form.scales == 0 && b_scale_byte % form.scales == 0,
          "the scale IDs, {} and {}, must be multiples of {}", a_scale_byte, b_scale_byte,
          form.scales);
  // CUTLASS leaves a copy of the ID in the top two bits of the address.
  const auto place_scales = [&](unsigned input, u32 lines, std::string_view what) {
    return place(word(input) & low_bits(30), align_up(lines, 32) / 32, what);
  };
  a_scale_column = place_scales(Input::a_scales, rows_, "scales of A");
  b_scale_column = place_scales(Input::b_scales, product.columns / parts, "scales of B");
}

u32 TmemPlan::place(u32 address, u32 columns, std::string_view what) const {
  const TmemAddress at(address);
  if (at.lane != d.lane) {
    frame.fail(ErrorKind::illegal_address, thread,
               fmt::format("the {} must start at D's lane of tensor memory, {}, not at {}", what,
                           d.lane, at.lane));
  }
  for (const Block* block : group)
    block->tensor_memory.require(frame, thread, at.column, columns, what);
  return at.column;
}

/// Runs of columns that are zeroed and that are used take turns.
u32 TmemPlan::zeroed_columns(u32 part, u32 first) const {
  const u64 mask = pair(Input::column_mask);
  if ((mask >> 39 & 1) == 0) return 0;
  const u32 zeroed = (mask >> 40 & 0xff) + 1, used = (mask >> 48 & 0xff) + 1;
  const u32 start = (mask >> 8 * part & 0xff) + ((mask >> (32 + part) & 1) != 0 ? 0 : zeroed);
  u32 columns = 0;
  for (u32 i = 0; i < 16; ++i) columns |= u32{(start + first + i) % (zeroed + used) < zeroed} << i;
  return columns;
}

}  // namespace lanewise::executive
