// Loads and stores.
#include "ir/ops/memory.inc"
#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

/// The shape of a load or store of a vector.
struct Transfer {
  const DataType& element;
  unsigned count, bytes;

  explicit Transfer(Context& c)
      : element(c.type()), count(c.vector_size()), bytes(count * element.bytes()) {
    if (bytes > 16) c.invalid("a vector access has at most 16 bytes");
  }

  /// The IR type of the pieces that move: whole words, or all of a shorter vector.
  [[nodiscard]] Type piece() const {
    return bytes >= 4 ? Type::u32
                      : ir::integer_type(8 * bytes, count == 1 && is_signed(element.type));
  }
  [[nodiscard]] unsigned pieces() const { return (bytes + 3) / 4; }
};

/// Checks the cache policy operand, which only .L2::cache_hint has.
void read_policy(Context& c) {
  if (c.has("L2::cache_hint") != (c.operand_count() == 3))
    c.invalid("a cache policy goes with .L2::cache_hint");
  if (c.operand_count() == 3) c.in(2);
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

void load(Context& c) {
  const Transfer transfer(c);
  const StateSpace space = c.space();
  const Type type = transfer.element.type;
  const std::vector<Value> results =
      c.written_vector(c.operand(0), transfer.element, transfer.count, Fit::or_wider);
  read_policy(c);
  if (c.which("volatile|relaxed|acquire|cv|cg")) c.ir.emit(op::poll);

  const Value pieces = c.ir.temporary(transfer.pieces());
  if (const std::optional<u32> offset =
          space == StateSpace::param ? known_parameter(c, transfer) : std::nullopt) {
    for (unsigned i = 0; i < pieces.size(); ++i)
      c.ir.emit(op::parameter, {pieces[i]}, {*offset + 4 * i});
  } else {
    c.ir.load(pieces, transfer.piece(), c.address(1, space), transfer.bytes);
  }
  for (unsigned i = 0; i < transfer.count; ++i) {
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

void store(Context& c) {
  const Transfer transfer(c);
  const StateSpace space = c.space();
  std::vector<Operand> parts, pieces;
  for (const Value& value :
       c.read_vector(c.operand(1), transfer.element, transfer.count, Fit::or_wider)) {
    parts.insert(parts.end(), value.begin(), value.end());
  }
  const std::size_t per_piece = parts.size() / transfer.pieces();
  for (std::size_t i = 0; i < parts.size(); i += per_piece)
    pieces.push_back(c.ir.pack(std::span(parts).subspan(i, per_piece), transfer.element.bits));
  read_policy(c);
  const ir::Address address = c.address(0, space);
  if (space == StateSpace::param && address.space != ir::Space::local)
    c.invalid(c.operand(0), "a kernel's parameters are read-only");
  if (c.has("release")) c.ir.emit(op::fence);
  c.ir.store(address, transfer.piece(), pieces, transfer.bytes);
}

void prefetch(Context& c) { c.address(0, c.space()); }

constexpr Form forms[] = {
    {"ld ~{weak@70:60} {global|local|const|$anyshared|param|param::entry@20:83|param::func@20:83} "
     "~{ca|cg|cs|lu|cv|$evict} {$hint} ~{$prefetch} {v2|v4} $data",
     "* * b64?",
     {},
     load},
    {"ld global nc ~{ca|cg|cs|$evict} {$hint} ~{$prefetch} {v2|v4} $data",
     "* * b64?",
     {32, 31},
     load},
    {"ld volatile {global|$anyshared} ~{$prefetch} {v2|v4} $data", "* *", {}, load},
    {"ld relaxed|acquire ~$scope {global|$anyshared} ~{$evict} {$hint} ~{$prefetch} {v2|v4} $data",
     "* * b64?",
     {70, 60},
     load},
    {"ld mmio relaxed sys {global} $data", "* *", {70, 82}, load},
    {"ldu {global} {v2|v4} $data", "* *", {20, 20}, load},
    {"st ~{weak@70:60} {global|local|$anyshared|param|param::func@20:83} ~{wb|cg|cs|wt|$evict} "
     "{$hint} {v2|v4} $data",
     "* * b64?",
     {},
     store},
    {"st volatile {global|$anyshared} {v2|v4} $data", "* *", {}, store},
    {"st ~relaxed|release ~$scope {global|$anyshared} ~{$evict} {$hint} {v2|v4} $data",
     "* * b64?",
     {70, 60},
     store},
    {"st mmio relaxed sys {global} $data", "* *", {70, 82}, store},
    {"prefetch {global|local} ~L1|L2", "*", {20, 20}, prefetch},
    {"prefetch global ~L2::evict_last|L2::evict_normal", "*", {80, 74}, prefetch},
    {"prefetchu L1", "*", {20, 20}, prefetch},
};

}  // namespace

std::span<const Form> memory_forms() { return forms; }

}  // namespace lanewise::parser::ptx
