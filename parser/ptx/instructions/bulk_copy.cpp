// Bulk copies and tensor maps.
#include "ir/ops/async.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/wave.inc"
#include "parser/ptx/instructions/async_operands.h"

namespace lanewise::parser::ptx {
namespace {

constexpr u32 map_bytes = 128;

/// Reads the operands of a bulk instruction in order. Modifiers decide which there are.
class Operands {
 public:
  explicit Operands(Context& c) : c_(c) {
    if (c.which("cta_group::1|cta_group::2")) c.require({100, 86, 'f', 110}, ".cta_group");
    if (c.which("tile::scatter4|im2col::w::128") ||
        (c.which("tile::gather4|im2col::w") && !c.has("shared::cta")))
      c.require({100, 86, 'f', 110}, c.statement.name);
    if (c.which("im2col::w|im2col::w::128")) c.unsupported(fmt::format("'{}'", c.statement.name));
    const std::optional<unsigned> last_axis = c.which("1d|2d|3d|4d|5d");
    transfer.rank = last_axis ? *last_axis + 1 : 0;
    transfer.im2col = c.which("im2col|im2col_no_offs").has_value();
    transfer.multicast = c.has("multicast::cluster");
    transfer.four_rows = c.which("tile::gather4|tile::scatter4").has_value();
    transfer.paired = c.has("cta_group::2");
    transfer.masked = c.has("cp_mask");
    transfer.reduction = reduction(c);
    if (transfer.four_rows && transfer.rank != 2) c.invalid("gather4 and scatter4 need '.2d'");
    if (transfer.im2col && transfer.rank < 3) c.invalid("im2col needs three dimensions or more");
  }

  Value shared() { return address(StateSpace::shared); }

  /// A plain address, or a tensor map with its coordinates.
  Value global() {
    if (transfer.rank == 0) return address(StateSpace::global);
    const Expression& brackets = peek();
    if (brackets.kind != Expression::Kind::address || brackets.items.size() != 2 ||
        brackets.items[0]->bits != 0)
      c_.invalid(brackets, "expected [map, {{coordinates}}]");
    read_vector(*brackets.items[1], "s32", transfer.four_rows ? 5 : transfer.rank);
    return address(StateSpace::generic);
  }

  void read_size() {
    if (transfer.rank != 0) return;
    if (peek().kind == Expression::Kind::integer && peek().bits % 16 != 0)
      c_.invalid(peek(), "the size must be a multiple of 16");
    others.push_back(word("u32"));
  }

  /// Reads what follows the mbarrier. Returns the ranks to multicast to.
  Operand finish() {
    if (c_.has("im2col")) read_vector(take(), "u16", transfer.rank - 2);
    const Operand ranks = transfer.multicast ? word("b16") : ir::constant(0);
    if (c_.has("L2::cache_hint")) word("b64");
    if (transfer.masked) others.push_back(word("b16"));
    if (next_ != c_.operand_count()) c_.invalid(peek(), "no modifier calls for this operand");
    return ranks;
  }

  ir::BulkTransfer transfer;
  std::vector<Operand> others;  ///< The size, or coordinates and offsets.

 private:
  [[nodiscard]] const Expression& peek() const {
    if (next_ == c_.operand_count()) c_.invalid("an operand is missing");
    return c_.operand(next_);
  }

  const Expression& take() {
    const Expression& operand = peek();
    ++next_;
    return operand;
  }

  Operand word(std::string_view type) { return c_.read(take(), data_type(type))[0]; }

  void read_vector(const Expression& vector, std::string_view type, unsigned count) {
    if (vector.kind != Expression::Kind::vector) c_.invalid(vector, "expected a list in braces");
    for (const Value& value : c_.read_vector(vector, data_type(type), count))
      others.push_back(value[0]);
  }

  Value address(StateSpace space) {
    const Expression& brackets = take();
    if (brackets.items.size() > 1 && space != StateSpace::generic)
      c_.invalid(brackets, "expected one address");
    const ir::Address address = c_.address(next_ - 1, space);
    if (address.offset == 0) return address.base;
    return c_.ir.compute(op::add, Type::u64, {address.base, s64{address.offset}});
  }

  Context& c_;
  unsigned next_ = 0;
};

template <StateSpace to, StateSpace from>
void copy(Context& c) {
  Operands operands(c);
  ir::BulkTransfer& transfer = operands.transfer;
  transfer.to_global = to == StateSpace::global;
  transfer.from_global = from == StateSpace::global;
  const Value destination = transfer.to_global ? operands.global() : operands.shared();
  const Value source = transfer.from_global ? operands.global() : operands.shared();
  operands.read_size();
  const Operand barrier = transfer.to_global ? ir::constant(0) : operands.shared()[0];
  const Operand ranks = operands.finish();
  const bool tensor = transfer.rank != 0;
  ir::Instruction& instruction =
      c.ir.emit(tensor ? op::tensor_copy : op::bulk_copy,
                transfer.reduction && !tensor ? c.type().type : Type::none, {},
                {destination, source, barrier, ranks, operands.others[0]});
  instruction.inputs.insert(instruction.inputs.end(), operands.others.begin() + 1,
                            operands.others.end());
  instruction.detail = std::make_shared<ir::BulkTransfer>(transfer);
}

constexpr auto load = copy<StateSpace::shared, StateSpace::global>;
constexpr auto store = copy<StateSpace::global, StateSpace::shared>;
constexpr auto send = copy<StateSpace::shared, StateSpace::shared>;

void prefetch(Context& c) {
  Operands operands(c);
  operands.global();
  operands.read_size();
  operands.finish();
}

void prefetch_map(Context& c) { c.address(0, c.space()); }

/// Checks a constant that names a type or a layout.
u64 read_code(Context& c, u64 legal) {
  const u64 code = c.immediate(1);
  if (code >= legal) c.invalid(c.operand(1), "this field takes a number below {}", legal);
  return code;
}

void replace(Context& c) {
  using ir::TensorField;
  require_specific_target(c);
  const auto field = static_cast<TensorField>(
      c.which("global_address|rank|box_dim|global_dim|global_stride|element_stride|elemtype|"
              "interleave_layout|swizzle_mode|fill_mode|swizzle_atomicity")
          .value_or(0));
  if (field == TensorField::element && read_code(c, 16) >= 13) c.require({100, 87}, "this type");
  if (field == TensorField::interleave) read_code(c, 3);
  if (field == TensorField::swizzle && read_code(c, 5) == 4) {
    c.require({103, 88, 'a'}, "this swizzle");
    c.unsupported("a swizzle of 96 bytes");
  }
  if (field == TensorField::fill) read_code(c, 2);
  if (field == TensorField::atomicity) read_code(c, 4);
  const u64 axis = c.operand_count() == 3 ? c.immediate(1) : 0;
  if (axis >= 5) c.invalid(c.operand(1), "a tensor map has no such dimension");
  if (axis == 4 && field == TensorField::stride) c.unsupported("a fifth stride");
  const Value value = c.in(c.operand_count() - 1);
  auto& inputs =
      c.ir.access(op::tensor_map_replace, Type::none, c.address(0, c.space()), sizeof(u64))
          .with(field)
          .inputs;
  inputs.insert(inputs.end(),
                {ir::constant(axis), value[0], value.size() == 2 ? value[1] : ir::constant(0)});
}

void zero_shared(Context& c) {
  constexpr u64 most = 1 << 24;
  const Expression& size = c.operand(1);
  if (size.kind == Expression::Kind::integer && (size.bits % 8 != 0 || size.bits > most))
    c.invalid(size, "the size is a multiple of 8, and at most {}", most);
  if (c.immediate(2) != 0) c.invalid(c.operand(2), "the value must be 0");
  const bool is_word = c.register_type(size) != nullptr && c.register_type(size)->bits == 32;
  const Operand bytes = c.read(size, data_type(is_word ? "u32" : "u64"))[0];
  c.ir.access(op::bulk_zero, Type::none, c.address(0, c.space()), 8).inputs.push_back(bytes);
}

void check_map_size(Context& c, unsigned index) {
  if (c.immediate(index) != map_bytes) c.invalid(c.operand(index), "the size must be 128");
}

void publish_map(Context& c) {
  check_map_size(c, 2);
  c.ir.emit(op::gather_lanes, {}, {~0U});
  ir::Address to = c.address(0, StateSpace::global), from = c.address(1, StateSpace::shared);
  for (u32 done = 0; done < map_bytes; done += 16, to.offset += 16, from.offset += 16) {
    const Value words = c.ir.temporary(4);
    c.ir.load(words, Type::u32, from, sizeof(u32));
    c.ir.store(to, Type::u32, words, sizeof(u32));
  }
  c.ir.emit(op::fence);
}

void acquire_map(Context& c) {
  c.address(0, StateSpace::generic);
  check_map_size(c, 1);
  c.ir.emit(op::fence);
}

// clang-format off
constexpr Form forms[] = {
    {"cp async bulk shared::cluster global $signals {multicast::cluster} {$hint}", "* * * * *? *?", {90, 80}, load},
    {"cp async bulk shared::cta global $signals {$hint}", "* * * * *?", {90, 86}, load},
    {"cp async bulk shared::cluster shared::cta $signals", "* * * *", {90, 80}, send},
    {"cp async bulk global shared::cta bulk_group {$hint} {cp_mask@100:86}", "* * * *? *?", {90, 80}, store},
    {"cp async bulk prefetch L2 global {$hint}", "* * *?", {90, 80}, prefetch},
    {"st bulk ~{weak} {shared::cta}", "* * *", {100, 86}, zero_shared},

    {"cp reduce async bulk shared::cluster shared::cta $signals add u32|s32|u64", "* * * *", {90, 80}, send},
    {"cp reduce async bulk shared::cluster shared::cta $signals min|max u32|s32", "* * * *", {90, 80}, send},
    {"cp reduce async bulk shared::cluster shared::cta $signals inc|dec u32", "* * * *", {90, 80}, send},
    {"cp reduce async bulk shared::cluster shared::cta $signals and|or|xor b32", "* * * *", {90, 80}, send},
    {"cp reduce async bulk global shared::cta bulk_group {$hint} add u32|s32|u64|f32|f64", "* * * *?", {90, 80}, store},
    {"cp reduce async bulk global shared::cta bulk_group {$hint} add noftz f16|bf16", "* * * *?", {90, 80}, store},
    {"cp reduce async bulk global shared::cta bulk_group {$hint} min|max u32|s32|u64|s64|f16|bf16", "* * * *?", {90, 80}, store},
    {"cp reduce async bulk global shared::cta bulk_group {$hint} inc|dec u32", "* * * *?", {90, 80}, store},
    {"cp reduce async bulk global shared::cta bulk_group {$hint} and|or|xor b32|b64", "* * * *?", {90, 80}, store},

    {"cp async bulk tensor $rank shared::cluster global ~{$loadmode} $signals {multicast::cluster} {$pair} {$hint}",
     "* * * *? *? *?", {90, 80}, load},
    {"cp async bulk tensor $rank shared::cta global ~{$loadmode} $signals {$pair} {$hint}", "* * * *? *?", {90, 86}, load},
    {"cp async bulk tensor $rank global shared::cta ~{tile|im2col_no_offs|tile::scatter4@100f:86} bulk_group {$hint}",
     "* * *?", {90, 80}, store},
    {"cp reduce async bulk tensor $rank global shared::cta add|min|max|inc|dec|and|or|xor ~{tile|im2col_no_offs} bulk_group {$hint}",
     "* * *?", {90, 80}, store},
    {"cp async bulk prefetch tensor $rank L2 global ~{$loadmode} {$hint}", "* *? *?", {90, 80}, prefetch},

    {"prefetch {const|param} tensormap", "*", {90, 80}, prefetch_map},
    {"tensormap replace tile global_address {global|shared::cta} b1024 b64", "* T", {90, 83}, replace},
    {"tensormap replace tile global_stride {global|shared::cta} b1024 b64", "* * T", {90, 83}, replace},
    {"tensormap replace tile box_dim|global_dim|element_stride {global|shared::cta} b1024 b32", "* * T", {90, 83}, replace},
    {"tensormap replace tile rank|elemtype|interleave_layout|swizzle_mode|fill_mode|swizzle_atomicity@100:86 {global|shared::cta} b1024 b32",
     "* T", {90, 83}, replace},
    {"tensormap cp_fenceproxy global shared::cta tensormap::generic release ~$scope sync aligned", "* * *", {90, 83}, publish_map},
    {"fence proxy tensormap::generic acquire ~$scope", "* *", {90, 83}, acquire_map},
};
// clang-format on

}  // namespace

std::span<const Form> bulk_copy_forms() { return forms; }

}  // namespace lanewise::parser::ptx
