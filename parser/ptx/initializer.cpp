#include "parser/ptx/initializer.h"

#include <bit>
#include <cstring>

#include "parser/ptx/module_lowering.h"

namespace lanewise::parser::ptx {
namespace {

using Kind = Expression::Kind;

constexpr u64 most_initialised_bytes = u64{1} << 30;

class Initializer {
 public:
  Initializer(ir::Segment& segment, const Symbol& variable, Scope& scope, const SourceText& source)
      : segment_(segment),
        variable_(variable),
        type_(*variable.declaration->type),
        scope_(scope),
        source_(source),
        shape_(variable.declaration->dimensions) {
    if (variable.declaration->vector > 1) shape_.push_back(variable.declaration->vector);
  }

  void fill(const Expression& value, std::size_t depth, u64 offset, u64 bytes) {
    if ((value.kind == Kind::vector) != (depth < shape_.size())) {
      invalid(source_, value.offset, "the initializer's braces do not match the variable's shape");
    }
    if (depth == shape_.size()) return element(value, offset);
    if (value.items.size() > shape_[depth])
      invalid(source_, value.offset, "there are too many values");
    for (std::size_t i = 0; i < value.items.size(); ++i) {
      fill(*value.items[i], depth + 1, offset + i * (bytes / shape_[depth]), bytes / shape_[depth]);
    }
  }

 private:
  void write(const Expression& value, u64 offset, u64 bits, unsigned bytes) {
    if (offset + bytes > std::min(most_initialised_bytes, segment_.size)) {
      invalid(source_, value.offset, "this value lies outside its variable, or past the first GiB");
    }
    segment_.initial.resize(std::max<u64>(segment_.initial.size(), offset + bytes));
    std::memcpy(&segment_.initial[offset], &bits, bytes);
  }

  void element(const Expression& value, u64 offset) {
    if (value.kind == Kind::masked) {
      // A packed structure spells a pointer as eight bytes, lowest first.
      const Expression& whole = *value.items[0];
      if (whole.kind == Kind::integer)
        return write(value, offset,
                     (whole.bits & value.bits) >> std::countr_zero(value.bits | u64{1} << 63), 1);
      if (value.bits == 0xff) pointer(whole, offset);
    } else if (value.is_number()) {
      const std::optional<u64> bits = literal_bits(value, type_);
      if (!bits) invalid(source_, value.offset, "this is not a .{} value", type_.name);
      write(value, offset, *bits, std::min(type_.bytes(), 8U));
    } else {
      if (type_.bits != 64) invalid(source_, value.offset, "an address needs a 64-bit variable");
      pointer(value, offset);
    }
  }

  void pointer(const Expression& value, u64 offset) {
    const bool generic = value.kind == Kind::generic;
    const Expression& name = generic ? *value.items[0] : value;
    const Symbol* symbol =
        name.text == variable_.declaration->variable->name ? &variable_ : scope_.find(name.text);
    if (symbol != nullptr && symbol->kind == Symbol::Kind::function) {
      return write(value, offset, first_function_address + symbol->index, sizeof(u64));
    }
    const StateSpace space = symbol != nullptr && symbol->kind == Symbol::Kind::variable
                                 ? symbol->declaration->space
                                 : StateSpace::reg;
    if (name.kind != Kind::name || (space != StateSpace::global && space != StateSpace::constant)) {
      invalid(source_, value.offset,
              "expected a number, a function, or an earlier .global or .const variable");
    }
    write(value, offset, symbol->offset + name.bits + (generic ? value.bits : 0), sizeof(u64));
    if (generic || space == StateSpace::global)
      segment_.relocations.push_back({offset, symbol->index});
  }

  ir::Segment& segment_;
  const Symbol& variable_;
  const DataType& type_;
  Scope& scope_;
  const SourceText& source_;
  std::vector<u64> shape_;
};

}  // namespace

void initialize(ir::Segment& segment, const Symbol& variable, Scope& scope,
                const SourceText& source) {
  Initializer(segment, variable, scope, source)
      .fill(*variable.declaration->variable->initializer, 0, variable.offset,
            variable.declaration->bytes);
}

}  // namespace lanewise::parser::ptx
