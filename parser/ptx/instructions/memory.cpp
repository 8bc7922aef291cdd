// Loads and stores.
#include <algorithm>
#include <bit>

#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "ir/ops/memory.inc"
#include "parser/ptx/cache_hints.h"

namespace lanewise::parser::ptx {
namespace {

/// The shape of a load or store of a vector.
struct Transfer {
  const DataType& element;
  unsigned count, bytes;

  explicit Transfer(Context& c)
      : element(c.type()), count(c.vector_size()), bytes(count * element.bytes()) {
    if (element.bits == 128 && c.has("sys")) c.require({70, 84}, ".sys with .b128");
    if (bytes == 32 && element.bits < 128) {
      c.require({100, 88}, "an access of 32 bytes");
      if (c.space() != StateSpace::global && c.space() != StateSpace::generic)
        c.invalid("an access of 32 bytes is for global memory");
    } else if (bytes > 16) {
      c.invalid("a vector access has at most 16 bytes, or 32 in words");
    } else if (c.which("L2::evict_last|L2::evict_normal|L2::evict_first")) {
      c.invalid("an L2 eviction priority is for an access of 32 bytes");
    }
  }

  /// The IR type of the pieces that move: whole words, or all of a shorter vector.
  [[nodiscard]] Type piece() const {
    return bytes >= 4 ? Type::u32
                      : ir::integer_type(8 * bytes, count == 1 && is_signed(element.type));
  }
  [[nodiscard]] unsigned pieces() const { return (bytes + 3) / 4; }
};

/// A register that addresses .param in a function points into the function's frame.
StateSpace space_of(Context& c, const Expression& address) {
  const StateSpace space = c.space();
  if (space != StateSpace::local && !address.items.empty() && address.items[0]->is_number())
    c.invalid(address, "only .local memory takes a number as an address");
  if (space != StateSpace::param || address.items.empty() ||
      c.register_type(*address.items[0]) == nullptr || c.has("param::entry"))
    return space;
  return c.function.function.is_entry && !c.has("param::func") ? space : StateSpace::local;
}

/// Reads a kernel parameter whose place is known without going through memory.
std::optional<u32> known_parameter(Context& c, const Transfer& transfer) {
  const Expression& brackets = c.operand(1);
  if (brackets.kind != Expression::Kind::address ||
      brackets.items[0]->kind != Expression::Kind::name)
    return std::nullopt;
  const Expression& name = *brackets.items[0];
  const Symbol* symbol = c.function.find(name.text);
  if (symbol == nullptr || symbol->kind != Symbol::Kind::kernel_parameter || transfer.bytes < 4 ||
      name.indexed)
    return std::nullopt;
  const u64 offset = symbol->offset + name.bits;
  const bool inside = offset < c.kernel.kernel.parameter_bytes &&
                      offset + transfer.bytes <= c.kernel.kernel.parameter_bytes;
  return inside && offset % transfer.bytes == 0 ? std::optional<u32>(offset) : std::nullopt;
}

/// Compilers widen a load over bytes that may be another thread's, or past the end of an
/// allocation, and say so in a pragma. Those bytes are not read, and give zero.
void load_used_bytes(Context& c, std::span<const Operand> words, const ir::Address& start,
                     u32 used) {
  const auto load = [&](std::span<const Operand> to, Type type, u32 byte) {
    const u32 alignment = 1U << std::countr_zero(byte | 4 * words.size());
    c.ir.load(to, type, {start.space, start.base, static_cast<s32>(start.offset + byte)},
              alignment);
  };
  for (u32 word = 0; word < words.size();) {
    const u32 whole = std::min<u32>(std::countr_one(used >> 4 * word) / 4, words.size() - word);
    if (whole != 0) {
      load(words.subspan(word, whole), Type::u32, 4 * word);
      word += whole;
      continue;
    }
    Value value = ir::constant(0);
    for (u32 byte = 0; byte < 4; ++byte) {
      if ((used >> (4 * word + byte) & 1) == 0) continue;
      const Value part = c.ir.temporary();
      load(part, Type::u8, 4 * word + byte);
      value = c.ir.compute(op::insert, Type::u32, {part, value, 8 * byte, 8});
    }
    c.ir.assign(words[word++], value);
  }
}

void load(Context& c) {
  const Transfer transfer(c);
  const StateSpace space = space_of(c, c.operand(1));
  const Type type = transfer.element.type;
  if (c.operand(0).text == "_") c.invalid(c.operand(0), "a load needs a register for its result");
  const std::vector<Value> results =
      c.written_vector(c.operand(0), transfer.element, transfer.count, Fit::or_wider);
  read_cache_hints(c, 2);
  if (c.which("volatile|relaxed|acquire|cv|cg")) c.ir.emit(op::poll);

  // The commonest load fills its register exactly, and needs no copy.
  const bool fills =
      transfer.count == 1 && c.statement.used_bytes == 0 && transfer.bytes == 4 * results[0].size();
  ir::Inputs pieces;
  for (unsigned i = 0; i < transfer.pieces(); ++i)
    pieces.push_back(fills ? results[0][i] : c.ir.temporary()[0]);
  if (const std::optional<u32> offset =
          space == StateSpace::param ? known_parameter(c, transfer) : std::nullopt) {
    for (unsigned i = 0; i < pieces.size(); ++i)
      c.ir.emit(op::parameter, {pieces[i]}, {*offset + 4 * i});
  } else if (c.statement.used_bytes != 0 && transfer.piece() == Type::u32) {
    load_used_bytes(c, pieces, c.address(1, space), c.statement.used_bytes);
  } else {
    c.ir.load(pieces, transfer.piece(), c.address(1, space), transfer.bytes);
  }
  for (unsigned i = 0; i < transfer.count && !fills; ++i) {
    const unsigned bit = i * transfer.element.bits;
    Value value;
    for (unsigned word = 0; word < words(type); ++word) value.push_back(pieces[bit / 32 + word]);
    if (transfer.count > 1 && bits(type) < 32) {
      value = c.ir.compute(op::extract, ir::integer_type(32, is_signed(type)),
                           {value, bit % 32, bits(type)});
    }
    const bool extends = is_signed(type) && results[i].size() > value.size() && value.size() == 1;
    c.ir.assign(results[i], extends ? c.ir.extend(value, Type::s32, 2) : value);
  }
  if (c.has("acquire")) c.ir.emit(op::fence);
}

bool is_sink(const Expression* item) { return item->text == "_"; }

/// A store of 32 bytes may leave out some of its elements.
void store_with_gaps(Context& c, const Transfer& transfer, ir::Address address) {
  const Expressions& items = c.operand(1).items;
  if (items.size() != transfer.count)
    c.invalid(c.operand(1), "expected a vector of {} values", transfer.count);
  const unsigned size = transfer.element.bytes();
  for (unsigned i = 0; i < transfer.count; ++i, address.offset += static_cast<s32>(size)) {
    if (is_sink(items[i])) continue;
    c.ir.store(address, Type::u32, c.read(*items[i], transfer.element, Fit::or_wider),
               1U << std::countr_zero(i * size | transfer.bytes));
  }
}

void store(Context& c) {
  const Transfer transfer(c);
  const StateSpace space = space_of(c, c.operand(0));
  read_cache_hints(c, 2);
  const ir::Address address = c.address(0, space);
  if (space == StateSpace::param && address.space != ir::Space::local)
    c.invalid(c.operand(0), "a kernel's parameters are read-only");
  if (c.has("release")) c.ir.emit(op::fence);
  if (transfer.bytes == 32 && std::ranges::any_of(c.operand(1).items, is_sink))
    return store_with_gaps(c, transfer, address);
  std::vector<Operand> parts, pieces;
  for (const Value& value :
       c.read_vector(c.operand(1), transfer.element, transfer.count, Fit::or_wider)) {
    parts.insert(parts.end(), value.begin(), value.end());
  }
  const std::size_t per_piece = parts.size() / transfer.pieces();
  for (std::size_t i = 0; i < parts.size(); i += per_piece)
    pieces.push_back(c.ir.pack(std::span(parts).subspan(i, per_piece), transfer.element.bits));
  c.ir.store(address, transfer.piece(), pieces, transfer.bytes);
}

constexpr Form forms[] = {
    {"ld ~{weak@70:60} {global|local|const|$anyshared|param|param::entry@20:83|param::func@20:83} "
     "~{ca|cg|cs|lu|cv|$evict} {$evict2} {$hint} ~{$prefetch} {$vector} $data",
     "* * b64?",
     {},
     load},
    {"ld global nc ~{ca|cg|cs|$evict} {$evict2} {$hint} ~{$prefetch} {$vector} $data",
     "* * b64?",
     {32, 31},
     load},
    {"ld volatile {global|$anyshared|local@20:91} ~{$prefetch} {$vector} $data", "* *", {}, load},
    {"ld relaxed|acquire ~$scope {global|$anyshared} ~{$evict} {$evict2} {$hint} ~{$prefetch} "
     "{$vector} $data",
     "* * b64?",
     {70, 60},
     load},
    {"ld mmio relaxed sys {global} $data", "* *", {70, 82}, load},
    {"ldu {global} {v2|v4} $data", "* *", {20, 20}, load},
    {"st ~{weak@70:60} {global|local|$anyshared|param|param::func@20:83} ~{wb|cg|cs|wt|$evict} "
     "{$evict2} {$hint} {$vector} $data",
     "* * b64?",
     {},
     store},
    {"st volatile {global|$anyshared|local@20:91} {$vector} $data", "* *", {}, store},
    {"st ~relaxed|release ~$scope {global|$anyshared} ~{$evict} {$evict2} {$hint} {$vector} $data",
     "* * b64?",
     {70, 60},
     store},
    {"st mmio relaxed sys {global} $data", "* *", {70, 82}, store},
};

}  // namespace

std::span<const Form> memory_forms() { return forms; }

}  // namespace lanewise::parser::ptx
