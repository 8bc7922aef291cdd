// Branches, barriers and the end of a thread.
#include "ir/ops/control.inc"
#include "ir/ops/bits.inc"
#include "ir/ops/integer.inc"
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

Operand label(Context& c, const Expression& name) {
  const Symbol& symbol = c.symbol(name);
  if (symbol.kind != Symbol::Kind::label) c.invalid(name, "'{}' is not a label", name.text);
  return symbol.values[0][0];
}

void branch(Context& c) { c.ir.emit(op::jump, {}, {label(c, c.operand(0))}); }

void branch_by_index(Context& c) {
  const Statement* list = c.symbol(c.operand(1)).statement;
  if (list == nullptr || list->kind != Statement::Kind::targets)
    c.invalid(c.operand(1), "expected a .branchtargets list");
  std::vector<Operand> inputs{c.in(0)[0]};
  for (const Expression* target : list->operands) inputs.push_back(label(c, *target));
  c.ir.emit(op::jump_table).inputs = inputs;
}

void leave(Context& c) { c.function.leave(); }

template <const ir::Op& op>
void just(Context& c) {
  c.ir.emit(op);
}

/// There are no counters to tell.
void performance_event(Context& c) {
  const u64 most = c.has("mask") ? 0xffff : 15;
  if (c.immediate(0) > most) c.invalid(c.operand(0), "this can be at most {}", most);
}

void sleep(Context& c) {
  c.in(0);
  c.ir.emit(op::poll);
}

Value barrier_number(Context& c, unsigned index) {
  const Value number = c.in(index);
  if (number[0].is_constant() && number[0].value > 15)
    c.invalid(c.operand(index), "a barrier's number is from 0 to 15");
  return number;
}

Value barrier_threads(Context& c, unsigned index) {
  const Operand threads = c.in(index)[0];
  if (threads.is_constant() && (threads.value % 32 != 0 || (threads.value == 0 && c.has("arrive"))))
    c.invalid(c.operand(index), "a barrier counts the threads of one or more whole warps");
  return threads;
}

void barrier(Context& c) {
  const auto kind = c.has("arrive") ? ir::Barrier::arrive : ir::Barrier::sync;
  c.ir.emit(op::barrier, {},
            {barrier_number(c, 0), c.operand_count() == 2 ? barrier_threads(c, 1) : 0, 0})
      .with(kind);
}

void barrier_reduction(Context& c) {
  const bool counted = c.operand_count() == 4;
  const bool all = c.which("and|or") == 0;  // It holds if no thread objects.
  Operand vote = c.read(c.operand(counted ? 3 : 2), data_type("pred"))[0];
  if (all) vote = c.ir.logic(ir::Logic::not_first, vote);
  c.ir.emit(op::barrier, {}, {barrier_number(c, 1), counted ? barrier_threads(c, 2) : 0, vote});
  const Value votes = c.ir.temporary(1);
  c.ir.emit(op::barrier_votes, {votes});
  if (c.has("popc")) return c.ir.assign(c.out(), votes);
  c.ir.assign(c.out(), c.ir.compare(all ? ir::Relation::equal : ir::Relation::not_equal, Type::u32,
                                    votes, 0));
}

constexpr Form forms[] = {
    {"bra ~{uni}", "*", {}, branch},
    {"brx idx ~{uni}", "u32 *", {30, 60}, branch_by_index},
    {"ret ~{uni}", "", {}, leave},
    {"exit", "", {}, just<op::exit>},
    {"trap", "", {}, just<op::trap>},
    {"brkpt", "", {}, just<op::trap>},
    {"pmevent {mask@20:30}", "u32", {}, performance_event},
    {"nanosleep u32", "T", {70, 63}, sleep},
    {"bar ~{cta@20:78} sync", "u32 u32?", {}, barrier},
    {"bar ~{cta@20:78} arrive", "u32 u32", {20, 20}, barrier},
    {"bar ~{cta@20:78} red popc u32", "T u32 u32 *?", {20, 20}, barrier_reduction},
    {"bar ~{cta@20:78} red and|or pred", "T u32 u32 *?", {20, 20}, barrier_reduction},
    {"barrier ~{cta@30:78} sync ~{aligned}", "u32 u32?", {30, 60}, barrier},
    {"barrier ~{cta@30:78} arrive ~{aligned}", "u32 u32", {30, 60}, barrier},
    {"barrier ~{cta@30:78} red popc ~{aligned} u32", "T u32 u32 *?", {30, 60}, barrier_reduction},
    {"barrier ~{cta@30:78} red and|or ~{aligned} pred",
     "T u32 u32 *?",
     {30, 60},
     barrier_reduction},
};

}  // namespace

std::span<const Form> control_forms() { return forms; }

}  // namespace lanewise::parser::ptx
