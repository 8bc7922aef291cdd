#include "parser/ptx/function_lowering.h"

#include "ir/block_order.h"
#include "ir/huge_pages.h"
#include "ir/ops/control.inc"
#include "ir/ops/integer.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

using ir::Operand;

constexpr u64 most_parameter_bytes = 32764;

}  // namespace

std::vector<Slot> frame_slots(const Signature& signature, const SourceText& source) {
  std::vector<Slot> slots;
  Layout layout{frame_header_bytes};
  for (const auto* variables : {&signature.results, &signature.parameters}) {
    for (const Variable* variable : *variables) {
      const Declaration declaration = interpret(*variable, source);
      const bool fits_register =
          declaration.space == StateSpace::reg && declaration.vector == 1 && declaration.bytes != 0;
      if ((declaration.space != StateSpace::param && !fits_register) ||
          declaration.type == nullptr || declaration.bytes > most_parameter_bytes) {
        invalid(source, variable->offset,
                "a function takes .param variables of up to {} bytes, or scalar registers",
                most_parameter_bytes);
      }
      slots.push_back({declaration, static_cast<s32>(layout.add(declaration))});
    }
  }
  return slots;
}

FunctionLowering::FunctionLowering(KernelLowering& kernel, u32 function)
    : kernel(kernel),
      module(kernel.module),
      ir(kernel.ir),
      function(*module.functions[function]),
      routine(kernel.routine(function)),
      epilogue_(ir.new_label()) {}

Symbol& FunctionLowering::add(std::string_view name, u32 offset, const Symbol& symbol) {
  Symbol* added = scopes_.back().add(name, symbol);
  if (added == nullptr) invalid(module.source, offset, "'{}' is declared twice", name);
  return *added;
}

ir::Value FunctionLowering::registers(Symbol& symbol, unsigned element) {
  ir::Value& value = symbol.values.at(element);
  const DataType& type = *symbol.declaration->type;
  const auto kind =
      type.kind == DataType::Kind::predicate ? Operand::Kind::mask : Operand::Kind::lane;
  while (value.size() < type.words())
    value.push_back(ir.new_register(kind, ir::Register::Life::variable));
  return value;
}

Operand FunctionLowering::frame_base() const {
  return function.is_entry ? ir::constant(0) : kernel.frame_pointer;
}

void FunctionLowering::leave() {
  if (function.is_entry) {
    ir.emit(ir::op::exit);
  } else {
    ir.emit(ir::op::jump, {}, {epilogue_});
  }
}

void FunctionLowering::declare_kernel_parameters() {
  if (!function.signature.results.empty())
    invalid(module.source, function.offset, "a kernel has no results");
  Layout layout;
  for (const Variable* variable : function.signature.parameters) {
    Symbol symbol = module.declare(*variable, scopes_.back());
    const Declaration& declaration = *symbol.declaration;
    symbol.kind = Symbol::Kind::kernel_parameter;
    symbol.offset = layout.add(declaration);
    if (declaration.space != StateSpace::param || layout.bytes > most_parameter_bytes) {
      invalid(module.source, variable->offset,
              "a kernel takes .param variables, {} bytes in all at most", most_parameter_bytes);
    }
    add(variable->name, variable->offset, symbol);
    std::string type(declaration.type != nullptr ? declaration.type->name : "opaque");
    if (declaration.type != nullptr && declaration.bytes != declaration.type->bytes()) {
      type += fmt::format("[{}]", declaration.bytes / declaration.type->bytes());
    }
    kernel.kernel.parameters.push_back({std::string(variable->name), type,
                                        static_cast<u32>(symbol.offset),
                                        static_cast<u32>(declaration.bytes)});
  }
  kernel.kernel.parameter_bytes = layout.bytes;
}

void FunctionLowering::enter_function() {
  const Operand frame = ir.new_register(Operand::Kind::lane, ir::Register::Life::variable);
  ir.assign(frame, kernel.stack_pointer);
  ir.emit(ir::op::add, ir::Type::u32, {kernel.stack_pointer}, {frame, routine.frame_size});
  kernel.check_stack();
  ir.store({ir::Space::local, frame}, ir::Type::u32,
           ir::Value{kernel.frame_pointer, kernel.call_site}, sizeof(u32));
  ir.assign(kernel.frame_pointer, frame);
  routine.frame.bytes = frame_header_bytes;
  slots_ = frame_slots(function.signature, module.source);
  for (const auto& [declaration, offset] : slots_) {
    const bool in_register = declaration.space == StateSpace::reg;
    Symbol& symbol = add(declaration.variable->name, declaration.variable->offset,
                         {.kind = in_register ? Symbol::Kind::reg : Symbol::Kind::variable,
                          .declaration = &declaration,
                          .offset = static_cast<u64>(offset)});
    routine.frame.bytes = offset + declaration.bytes;
    if (in_register)
      ir.load(registers(symbol), ir::integer_type(std::min(32U, declaration.type->bits), false),
              {ir::Space::local, frame_base(), offset}, 1);
  }
}

void FunctionLowering::finish_function() {
  ir.place(epilogue_);
  for (std::size_t i = 0; i < function.signature.results.size(); ++i) {
    const auto& [declaration, offset] = slots_[i];
    if (declaration.space != StateSpace::reg) continue;
    ir.store({ir::Space::local, frame_base(), offset},
             ir::integer_type(std::min(32U, declaration.type->bits), false),
             registers(*find(declaration.variable->name)), 1);
  }
  routine.return_to = ir.temporary()[0];
  ir.assign(kernel.stack_pointer, kernel.frame_pointer);
  ir.load(ir::Value{kernel.frame_pointer, routine.return_to}, ir::Type::u32,
          {ir::Space::local, kernel.stack_pointer}, sizeof(u32));
  ir.emit(ir::op::jump_table, {}, {routine.return_to});
}

void FunctionLowering::declare(const Variable& variable) {
  Symbol symbol = module.declare(variable, scopes_.back());
  const Declaration& declaration = *symbol.declaration;
  if (declaration.type == nullptr && declaration.space != StateSpace::global) {
    invalid(module.source, variable.offset, "an opaque type must be .global");
  }
  if (declaration.space == StateSpace::local || declaration.space == StateSpace::param)
    symbol.offset = routine.frame.add(declaration);
  if (variable.count == 0) {
    add(variable.name, variable.offset, symbol);
  } else if (symbol.kind != Symbol::Kind::reg ||
             !scopes_.back().add_numbered(variable.name, variable.count, symbol)) {
    invalid(module.source, variable.offset, "'{}<{}>' must declare new registers", variable.name,
            variable.count);
  }
}

void FunctionLowering::lower(const Statement& statement) {
  switch (statement.kind) {
    case Statement::Kind::instruction:
      return lower_instruction(*this, statement);
    case Statement::Kind::variable:
      return declare(*statement.variable);
    case Statement::Kind::label:
      return ir.place(find(statement.name)->values[0][0]);
    case Statement::Kind::open:
      scopes_.emplace_back(&scopes_.back());
      for (const Expression* label : statement.operands) {
        add(label->text, label->offset, {.kind = Symbol::Kind::label, .values = {ir.new_label()}});
      }
      return;
    case Statement::Kind::close:
      return scopes_.pop_back();
    case Statement::Kind::targets:
    case Statement::Kind::prototype:
      add(statement.name, statement.offset,
          {.kind = Symbol::Kind::statement, .statement = &statement});
  }
}

void FunctionLowering::run() {
  scopes_.emplace_back(&module.globals);
  ir::reserve_large(kernel.kernel.code, 2 * function.body.size());
  ir::reserve_large(kernel.kernel.origins, kernel.kernel.origins.size() + function.body.size() + 2);
  routine.first_register = kernel.kernel.registers.size();
  ir.set_origin({fmt::format("{} {}", function.is_entry ? ".entry" : ".func", function.name),
                 module.source.line(function.offset)});
  ir.place(routine.entry);
  function.is_entry ? declare_kernel_parameters() : enter_function();
  for (const Statement& statement : function.body) lower(statement);
  ir.set_origin({"}", module.source.line(function.body.back().offset)});
  function.is_entry ? leave() : finish_function();
  fusion.apply(ir, routine.first_register);
  routine.end_register = kernel.kernel.registers.size();
  order_blocks(kernel.kernel, 0);
  routine.code = std::exchange(kernel.kernel.code, {});
}

}  // namespace lanewise::parser::ptx
