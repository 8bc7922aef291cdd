// Calls. kernel_lowering.h describes the frames.
#include <algorithm>
#include <iterator>

#include "ir/ops/bits.inc"
#include "ir/ops/control.inc"
#include "parser/ptx/system_calls.h"

namespace lanewise::parser::ptx {
namespace {

using Kind = Expression::Kind;

struct Call {
  std::vector<const Expression*> values;  ///< Results, then arguments.
  std::size_t results = 0;
  const Expression* callee = nullptr;
  const Expression* candidates = nullptr;  ///< A prototype, a target list or a table.
};

Call take_apart(Context& c) {
  Call call;
  for (const Expression* operand : c.statement.operands) {
    if (operand->kind == Kind::list) {
      call.values.insert(call.values.end(), operand->items.begin(), operand->items.end());
      if (call.callee == nullptr) call.results = call.values.size();
    } else {
      (call.callee == nullptr ? call.callee : call.candidates) = operand;
    }
  }
  if (call.callee == nullptr) c.invalid("a call needs a function");
  return call;
}

bool same_shape(const std::vector<Slot>& a, const std::vector<Slot>& b) {
  return std::ranges::equal(a, b, [](const Slot& x, const Slot& y) {
    return x.offset == y.offset && x.declaration.bytes == y.declaration.bytes;
  });
}

u32 function_number(Context& c, const Expression& name) {
  const Symbol& symbol = c.symbol(name);
  if (symbol.kind != Symbol::Kind::function || c.kernel.module.functions[symbol.index]->is_entry) {
    c.invalid(name, "'{}' is not a function", name.text);
  }
  if (c.kernel.module.functions[symbol.index]->body.empty())
    c.unsupported(describe_undefined(name.text));
  return symbol.index;
}

/// The functions that a call may reach, and their signature.
std::pair<std::vector<u32>, const Signature*> targets(Context& c, const Call& call) {
  const ModuleLowering& module = c.kernel.module;
  std::vector<u32> numbers;
  Expressions names(&call.callee, 1);
  if (call.candidates != nullptr) {
    const Symbol& symbol = c.symbol(*call.candidates);
    if (symbol.statement != nullptr && symbol.statement->signature != nullptr) {
      const std::vector<Slot> wanted = frame_slots(*symbol.statement->signature, module.source);
      for (u32 number = 0; number < module.functions.size(); ++number) {
        const Function& function = *module.functions[number];
        if (module.address_taken[number] && !function.is_entry && !function.body.empty() &&
            same_shape(frame_slots(function.signature, module.source), wanted)) {
          numbers.push_back(number);
        }
      }
      return {numbers, symbol.statement->signature};
    }
    const Expression* table =
        symbol.declaration != nullptr ? symbol.declaration->variable->initializer : nullptr;
    names = symbol.statement != nullptr ? symbol.statement->operands : Expressions{};
    if (table != nullptr) names = table->items;
    if (names.empty()) c.invalid(*call.candidates, "expected a prototype or a list of functions");
  }
  for (const Expression* name : names) numbers.push_back(function_number(c, *name));
  return {numbers, &module.functions[numbers[0]]->signature};
}

/// Where a .param variable of the caller lies, or nothing if the value is a register or a number.
std::optional<ir::Address> variable_address(Context& c, const Expression& value,
                                            const Declaration& formal) {
  if (value.kind != Kind::name || value.text == "_" || c.register_type(value) != nullptr) {
    if (formal.bytes != formal.type->bytes())
      c.invalid(value, "an array is passed in a .param variable");
    return std::nullopt;
  }
  const Symbol& variable = c.symbol(value);
  if (variable.kind != Symbol::Kind::variable || variable.declaration->space != StateSpace::param ||
      variable.declaration->bytes != formal.bytes) {
    c.invalid(value, "expected a register or a .param variable of {} bytes", formal.bytes);
  }
  return {{ir::Space::local, c.function.frame_base(), static_cast<s32>(variable.offset)}};
}

/// Copies an argument into the callee's frame, or a result out of it.
void pass(Context& c, const Expression& value, const Slot& slot, bool is_result) {
  const Declaration& formal = slot.declaration;
  ir::Address theirs{ir::Space::local, c.kernel.stack_pointer, slot.offset};
  const std::optional<ir::Address> variable = variable_address(c, value, formal);
  if (!variable) {
    const Type piece = ir::integer_type(std::min(32U, formal.type->bits), false);
    return is_result ? c.ir.load(c.written(value, *formal.type), piece, theirs, 1)
                     : c.ir.store(theirs, piece, c.read(value, *formal.type), 1);
  }
  ir::Address ours = *variable;
  for (u64 left = formal.bytes; left > 0;) {
    const unsigned bytes = left >= 4 ? std::min<u64>(left / 4 * 4, 16) : 1;
    const Type piece = bytes == 1 ? Type::u8 : Type::u32;
    const Value words = c.ir.temporary((bytes + 3) / 4);
    c.ir.load(words, piece, is_result ? theirs : ours, 1);
    c.ir.store(is_result ? ours : theirs, piece, words, 1);
    ours.offset += static_cast<s32>(bytes);
    theirs.offset += static_cast<s32>(bytes);
    left -= bytes;
  }
}

void check_counts(Context& c, const Call& call, const Signature& signature) {
  if (call.results != signature.results.size() ||
      call.values.size() - call.results != signature.parameters.size()) {
    c.invalid(fmt::format("the function has {} results and {} parameters", signature.results.size(),
                          signature.parameters.size()));
  }
}

/// Returns false unless the driver defines the callee. Such a call needs no frame.
bool call_system(Context& c, const Call& call) {
  if (call.candidates != nullptr || c.symbol(*call.callee).kind != Symbol::Kind::function)
    return false;
  const Function& callee = *c.kernel.module.functions[c.symbol(*call.callee).index];
  const SystemCall* system = find_system_call(callee, c.kernel.module.source);
  if (system == nullptr) return false;
  check_counts(c, call, callee.signature);
  const std::vector<Slot> slots = frame_slots(callee.signature, c.kernel.module.source);
  std::vector<Value> values;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Declaration& formal = slots[i].declaration;
    const Expression& value = *call.values[i];
    if (const std::optional<ir::Address> variable = variable_address(c, value, formal)) {
      values.push_back(c.ir.temporary(formal.bytes / sizeof(u32)));
      if (i >= call.results) c.ir.load(values[i], Type::u32, *variable, 1);
    } else {
      values.push_back(i < call.results ? c.written(value, *formal.type)
                                        : c.read(value, *formal.type));
    }
  }
  system->lower(c.ir, values[0], std::span(values).subspan(call.results));
  for (std::size_t i = 0; i < call.results; ++i) {
    if (const auto variable = variable_address(c, *call.values[i], slots[i].declaration))
      c.ir.store(*variable, Type::u32, values[i], 1);
  }
  return true;
}

void call_function(Context& c) {
  const Call call = take_apart(c);
  if (call_system(c, call)) return;
  const auto [numbers, signature] = targets(c, call);
  check_counts(c, call, *signature);
  // The callee may change the guard's register, so the lanes that fail it go around the whole call.
  const Operand done = c.ir.new_label(), return_site = c.ir.new_label();
  if (const std::optional<ir::Guard> guard = c.ir.guard()) {
    c.ir.set_guard(std::nullopt);
    c.ir.emit(op::jump, {}, {done}).guard = ir::Guard{guard->mask, !guard->negated};
  }
  const std::vector<Slot> slots = frame_slots(*signature, c.kernel.module.source);
  for (std::size_t i = call.results; i < slots.size(); ++i)
    pass(c, *call.values[i], slots[i], false);

  const bool indirect = call.candidates != nullptr;
  const Value address = indirect ? c.read(*call.callee, data_type("u64")) : Value{};
  Value choice = indirect ? -1 : 0, site = 0;
  std::vector<Operand> entries;
  for (const u32 number : numbers) {
    Routine& callee = c.kernel.routine(number);
    if (indirect) {
      const Operand chosen =
          c.ir.compare(ir::Relation::equal, Type::u64, address, first_function_address + number);
      choice = c.ir.compute(op::select, Type::u32, {chosen, entries.size(), choice});
      site = c.ir.compute(op::select, Type::u32, {chosen, callee.return_sites.size(), site});
    } else {
      site = callee.return_sites.size();
    }
    entries.push_back(callee.entry);
    callee.return_sites.push_back(return_site);
    c.function.routine.callees.push_back(number);
  }
  c.ir.assign(c.kernel.call_site, site);
  std::ranges::copy(entries, std::back_inserter(c.ir.emit(op::call, {}, {choice}).inputs));
  c.ir.place(return_site);
  for (std::size_t i = 0; i < call.results; ++i) pass(c, *call.values[i], slots[i], true);
  c.ir.place(done);
}

constexpr Form forms[] = {
    {"call ~{uni}", "* *? *? *?", {}, call_function},
};

}  // namespace

std::span<const Form> call_forms() { return forms; }

}  // namespace lanewise::parser::ptx
