// `wmma`. From sm_80 on, its fragments are those of `mma`, one or two tiles of them, and so it
// lowers to ordinary loads and stores and to `mma` ops. With .m8n32k16 the hardware computes the
// transposed product, so that A and B trade their layouts.
#include <algorithm>
#include <bit>
#include <map>

#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "parser/ptx/instructions/matrix.h"

namespace lanewise::parser::ptx {
namespace {

constexpr unsigned f16_factor_words = 8;  ///< Whatever the shape; spare registers hold copies.

/// Where a fragment's elements are in its matrix. A register covers 8 lines, with four lanes to a
/// line and `run` consecutive elements in each lane.
struct Layout {
  Type type;
  unsigned lines, length;
  unsigned tile_lines;  ///< The lines of one `mma` operand: 8 or 16.
  unsigned run;
  bool lines_are_rows;

  [[nodiscard]] unsigned words() const { return lines * length * bits(type) / 1024; }

  /// The line and the place along it of element `index` of lane 0.
  [[nodiscard]] std::pair<unsigned, unsigned> position(unsigned index) const {
    const unsigned piece = index / run, halves = tile_lines / 8, steps = length / (4 * run);
    return {piece / (halves * steps) * tile_lines + piece % halves * 8,
            piece / halves % steps * 4 * run + index % run};
  }
};

bool is_transposed(Shape shape) { return shape.n > shape.m; }

Layout factor_layout(Shape shape, Type type, bool is_a) {
  const unsigned lines = is_a ? shape.m : shape.n;
  const unsigned tile_lines = is_a != is_transposed(shape) ? std::min(lines, 16U) : 8;
  return {type, lines, shape.k, tile_lines, std::max(32 / bits(type), 1U), is_a};
}

Layout accumulator_layout(Shape shape, Type type) {
  const auto [length, lines] = std::minmax(shape.m, shape.n);
  return {type, lines, length, std::min(lines, 16U), 2, !is_transposed(shape)};
}

/// Calls `access(address, first, count)` for each run of a lane's elements that lie together in
/// memory. The stride, if there is one, is the third operand.
template <class Access>
void for_each_run(Context& c, unsigned index, const Layout& layout, Access access) {
  const bool along_lines = (c.which("row|col") == 0) == layout.lines_are_rows;
  const unsigned width = bits(layout.type), count = along_lines ? layout.run : 1;
  const ir::Address base = c.address(index, c.space());
  const Value stride =
      c.operand_count() > 2 ? c.in(2) : Value(along_lines ? layout.length : layout.lines);
  const auto compute = [&](const ir::Op& op, Type type, ir::Values inputs) {
    return c.ir.compute(op, type, inputs);
  };
  const auto in_bytes = [&](const Value& elements) {
    return width < 8 ? compute(op::shr, Type::u32, {elements, std::countr_zero(8 / width)})
                     : compute(op::mul, Type::u32, {elements, width / 8});
  };
  const Operand lane = c.ir.thread_state(ir::ThreadState::lane_id);
  // A lane's first element is `minor` elements into row or column `major` of the memory's layout.
  Value major = compute(op::shr, Type::u32, {lane, 2});
  Value minor =
      compute(op::mul, Type::u32, {compute(op::bit_and, Type::u32, {lane, 3}), layout.run});
  if (!along_lines) std::swap(major, minor);
  const Value pitch = in_bytes(stride);
  const auto skip = [&](const Value& from, const Value& times, const Value& bytes) {
    return compute(op::mad_wide, Type::u32, {times, bytes, from});
  };
  const Value start = skip(skip(base.base, major, pitch), 1, in_bytes(minor));
  std::map<unsigned, Value> starts{{0, start}};
  for (unsigned first = 0; first < layout.words() * 32 / width; first += count) {
    auto [across, along] = layout.position(first);
    if (!along_lines) std::swap(across, along);
    if (!starts.contains(across)) starts[across] = skip(start, across, pitch);
    access(
        ir::Address{base.space, starts[across], static_cast<s32>(base.offset + along * width / 8)},
        first, count);
  }
}

/// The type in which a run of this many bits is loaded or stored.
Type access_type(unsigned bits) { return ir::integer_type(std::min(bits, 32U), false); }

std::string_view loaded_registers(Type type) {
  if (type == Type::bf16 || type == Type::tf32) return "tf32";
  if (bits(type) < 8) return "b32";
  return sum_registers(is_float(type) ? type : Type::s32);
}

void load(Context& c) {
  const Shape shape = read_shape(c);
  const Type type = c.type().type;
  const unsigned matrix = c.which("a|b|c").value_or(0), width = bits(type);
  require_name(c, fmt::format("wmma.load.{}", "abc"[matrix]));
  const Layout layout =
      matrix == 2 ? accumulator_layout(shape, type) : factor_layout(shape, type, matrix == 0);
  const bool repeats = matrix != 2 && type == Type::f16;
  const Fragment results =
      written_fragment(c, 0, loaded_registers(type), repeats ? f16_factor_words : layout.words());
  Fragment words, parts;
  for_each_run(c, 1, layout, [&](const ir::Address& address, unsigned, unsigned count) {
    const unsigned size = count * width;
    const Value value = c.ir.temporary((size + 31) / 32);
    c.ir.load({value.begin(), value.end()}, access_type(size), address, size / 8);
    Fragment& to = size < 32 ? parts : words;
    to.insert(to.end(), value.begin(), value.end());
    if (parts.size() * size == 32) words.push_back(c.ir.pack(std::exchange(parts, {}), size));
  });
  for (unsigned i = 0; i < results.size(); ++i) c.ir.assign(results[i], words[i % words.size()]);
}

void store(Context& c) {
  require_name(c, "wmma.store.d");
  const Layout layout = accumulator_layout(read_shape(c), c.type().type);
  const Fragment words = read_fragment(c, 1, sum_registers(layout.type), layout.words());
  for_each_run(c, 0, layout, [&](const ir::Address& address, unsigned first, unsigned count) {
    const unsigned bit = first * bits(layout.type), size = count * bits(layout.type);
    Fragment data(words.begin() + bit / 32, words.begin() + (bit + size + 31) / 32);
    if (bit % 32 != 0) data[0] = c.ir.compute(op::shr, Type::u32, {data[0], bit % 32})[0];
    c.ir.store(address, access_type(size), data, size / 8);
  });
}

Fragment widened(Context& c, const Fragment& pairs) {
  Fragment values;
  for (const Operand pair : pairs) {
    const Value high = c.ir.compute(op::shr, Type::u32, {pair, 16});
    for (const Value& half : {Value(pair), high})
      values.push_back(c.ir.convert(Type::f32, Type::f16, half, {})[0]);
  }
  return values;
}

Fragment narrowed(Context& c, const Fragment& values) {
  Fragment pairs;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const auto half = [&](Operand value) {
      return c.ir.convert(Type::f16, Type::f32, value, {})[0];
    };
    pairs.push_back(c.ir.pack(std::array{half(values[i]), half(values[i + 1])}, 16));
  }
  return pairs;
}

/// Adds the product of whole fragments to `sums`, one tile and one step of k at a time.
void add_tiles(Context& c, Shape shape, const ir::WarpProduct& product, Type type, Fragment a,
               Fragment b, Fragment& sums) {
  if (is_transposed(shape)) std::swap(a, b);
  const unsigned size = product.c_operands(type), steps = shape.k / product.depth;
  for (unsigned tile = 0; tile < sums.size() / size; ++tile) {
    const std::span part = std::span(sums).subspan(std::size_t{tile} * size, size);
    for (unsigned step = 0; step < steps; ++step) {
      const auto piece = [&](const Fragment& words, bool moves, std::size_t count) {
        return std::span(words).subspan(((moves ? tile : 0) * steps + step) * count, count);
      };
      const Fragment old(part.begin(), part.end());
      for (Operand& word : part) word = c.ir.temporary()[0];
      emit_product(c, product, type,
                   {part, piece(a, shape.m != shape.n, product.a_operands()),
                    piece(b, shape.m == shape.n, product.b_operands()), old});
    }
  }
}

/// `named` tells whether the types of A and B are among the modifiers.
template <bool named>
void multiply(Context& c) {
  require_name(c, "wmma.mma");
  const Shape shape = read_shape(c);
  const Type to = c.type(0).type, from = c.type(named ? 3 : 1).type;
  const Type factor = named ? c.type(1).type : Type::f16, type = to == from ? to : Type::f32;
  if (named && c.type(2).type != factor) c.invalid("A and B must have the same type");
  ir::WarpProduct product;
  product.a.type = product.b.type = factor;
  product.rows = accumulator_layout(shape, type).tile_lines;
  product.depth = factor == Type::tf32 ? 4 : shape.k;
  read_integer_modifiers(c, product);
  const auto read_factor = [&](unsigned index) {
    const unsigned words = factor_layout(shape, factor, index == 1).words();
    return read_fragment(c, index, sum_registers(type == Type::f32 ? Type::f16 : type),
                         named ? words : f16_factor_words);
  };
  const Fragment results =
      written_fragment(c, 0, sum_registers(to), accumulator_layout(shape, to).words());
  Fragment sums = read_fragment(c, 3, sum_registers(from), accumulator_layout(shape, from).words());
  if (from != type) sums = widened(c, sums);
  add_tiles(c, shape, product, type, read_factor(1), read_factor(2), sums);
  if (to != type) sums = narrowed(c, sums);
  for (std::size_t i = 0; i < results.size(); ++i) c.ir.assign(results[i], sums[i]);
}

/// .aligned was implied before PTX 6.3.
template <void (*lower)(Context&)>
void aligned(Context& c) {
  if (!c.has("aligned") && c.function.module.version >= 63) c.invalid("'wmma' needs '.aligned'");
  lower(c);
}

#define K16 "m16n16k16|m8n32k16@70:61|m32n8k16@70:61"
#define LOAD(rest, ...) \
  {"wmma load sync {aligned@70:63} {global|$shared} " rest, "* * u32?", __VA_ARGS__, aligned<load>}
#define STORE(rest, ...)                                                                        \
  {"wmma store d sync {aligned@70:63} {global|$shared} row|col " rest, "* * u32?", __VA_ARGS__, \
   aligned<store>}
#define MMA(rest) "wmma mma sync {aligned@70:63} " rest, "* * * *"
// The layouts were settled by the loads.
#define ANY "~row|col ~row|col "

constexpr Form forms[] = {
    LOAD("a|b row|col " K16 " f16|s8@72:63|u8@72:63|bf16@80:70", {70, 60}),
    LOAD("c row|col " K16 " f16|f32|s32@72:63", {70, 60}),
    LOAD("a|b row|col m16n16k8 tf32", {80, 70}),
    LOAD("c row|col m16n16k8 f32", {80, 70}),
    LOAD("a|b|c row|col m8n8k4 f64", {80, 70}),
    LOAD("a row m8n8k32 s4|u4", {75, 63}),
    LOAD("b col m8n8k32 s4|u4", {75, 63}),
    LOAD("a row m8n8k128 b1", {75, 63}),
    LOAD("b col m8n8k128 b1", {75, 63}),
    LOAD("c row|col m8n8k32|m8n8k128 s32", {75, 63}),
    STORE(K16 " f16|f32|s32@72:63", {70, 60}),
    STORE("m16n16k8 f32", {80, 70}),
    STORE("m8n8k4 f64", {80, 70}),
    STORE("m8n8k32|m8n8k128 s32", {75, 63}),
    {MMA(ANY K16 " f16|f32 f16|f32"), {70, 60}, aligned<multiply<false>>},
    {MMA(ANY K16 " s32 s8|u8 s8|u8 s32 {satfinite}"), {72, 63}, aligned<multiply<true>>},
    {MMA(ANY K16 " f32 bf16 bf16 f32"), {80, 70}, aligned<multiply<true>>},
    {MMA(ANY "m16n16k8 f32 tf32 tf32 f32"), {80, 70}, aligned<multiply<true>>},
    {MMA(ANY "m8n8k4 {$round} f64 f64 f64 f64"), {80, 70}, aligned<multiply<true>>},
    {MMA("row col m8n8k32 s32 s4|u4 s4|u4 s32 {satfinite}"), {75, 63}, aligned<multiply<true>>},
    {MMA("xor|and@80:71 popc row col m8n8k128 s32 b1 b1 s32"), {75, 63}, aligned<multiply<true>>},
};

}  // namespace

std::span<const Form> wmma_forms() { return forms; }

}  // namespace lanewise::parser::ptx
