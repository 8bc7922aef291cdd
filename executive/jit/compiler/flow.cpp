// The emitter's control flow: entering a trace, its branches and its loop, and leaving it.
#include <llvm/IR/MDBuilder.h>

#include "executive/interpreter/handlers/control.h"
#include "executive/interpreter/wave.h"
#include "executive/jit/compiler/emitter.h"

namespace lanewise::executive::jit {
namespace {

using Role = Node::Role;

/// More vectors than these would not fit the host's registers, and would swell every exit.
constexpr std::size_t most_carried = 8, most_unsaved = 12;

/// Whether a guard's steps can run even if no lane passes it.
bool can_run_empty(std::span<const Node> rest) {
  for (const Node& node : rest) {
    if (node.role == Role::widen) return true;
    if ((node.role != Role::elementwise && node.role != Role::mask_logic) || node.inputs) break;
  }
  return false;
}

}  // namespace

Value* Emitter::field(std::size_t offset) { return b_.at(function_.getArg(3), offset); }

const Mask& Emitter::make_mask(Value* bits, Value* flags, const Mask* within) {
  if (bits == b_.everyone.bits) return b_.everyone;
  return masks_.emplace_back(Mask{bits, flags != nullptr ? flags : b_.flags_of(bits), within});
}

void Emitter::go(const Site& site, Value* handler) {
  if (site.kind != Site::Kind::instruction || site.source->op->name != "exit") registers_.save();
  if (unguarded_ != nullptr) b_.CreateStore(unguarded_->bits, field(offsetof(Wave, unguarded)));
  llvm::CallInst* call = b_.CreateCall(
      function_.getFunctionType(), handler,
      {b_.address(site.step), function_.getArg(1), active_->bits, function_.getArg(3)});
  call->setTailCallKind(llvm::CallInst::TCK_MustTail);
  b_.CreateRetVoid();
}

/// A block that has the interpreter run the present step.
llvm::BasicBlock* Emitter::exit_here() {
  if (registers_.unsaved_vectors() > most_unsaved) {
    registers_.save_and_release();
    checkpoint_ = nullptr;
  }
  const llvm::IRBuilderBase::InsertPointGuard back(b_);
  llvm::BasicBlock* exit = llvm::BasicBlock::Create(b_.getContext(), "", &function_);
  b_.SetInsertPoint(exit);
  go(*site_, b_.address(reinterpret_cast<const void*>(site_->handler)));
  return exit;
}

void Emitter::branch_unless(Value* holds, llvm::BasicBlock* exit) {
  llvm::BasicBlock* next = llvm::BasicBlock::Create(b_.getContext(), "", &function_);
  b_.CreateCondBr(holds, next, exit, llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());
  b_.SetInsertPoint(next);
}

void Emitter::leave_unless(Value* holds, bool sure) {
  if (sure || holds == b_.getTrue()) return bet(holds);
  settle();
  branch_unless(holds, exit_here());
}

/// The interpreter merges lanes that catch up with parked ones.
void Emitter::meet_parked(const Site& next) {
  if (lockstep_ || active_->all()) return;
  Value* parked = b_.CreateLoad(b_.getPtrTy(), field(offsetof(Wave, next_parked)));
  leave_unless(b_.CreateICmpULT(b_.address(next.step), parked), false);
}

void Emitter::set_active(const Node& node) {
  Value* bits = b_.CreateOr(b_.CreateZExt(input(0).value, b_.getInt64Ty()),
                            b_.CreateShl(b_.CreateZExt(input(1).value, b_.getInt64Ty()), 32));
  if (node.all) bet(b_.CreateICmpEQ(bits, b_.everyone.bits));
  active_ = node.all ? &b_.everyone : &make_mask(bits, nullptr, &b_.everyone);
}

void Emitter::guard(const Node& node) {
  const ir::Guard& guard = *site_->source->guard;
  const Place place =
      guard.mask.is_register() ? place_of(guard.mask, site_->step->operand(0)) : Place{};
  Value* flags = read_flags(guard.mask, place);
  if (guard.negated) flags = b_.CreateNot(flags);
  if (node.taken) return leave_unless(b_.none(flags, *active_), node.sure);

  const Mask* inside = active_;
  if (node.narrows) {
    Value* bits = b_.CreateAnd(b_.bits_of(flags), active_->bits);
    flags = b_.spread({flags});
    inside =
        &make_mask(bits, active_->all() ? flags : b_.CreateAnd(flags, active_->flags), active_);
  } else {
    bet(b_.none(b_.CreateNot(flags), *active_));
  }
  const auto rest = std::span(trace_.nodes).subspan(&node - trace_.nodes.data() + 1);
  if (lockstep_ || (node.narrows && !can_run_empty(rest)))
    leave_unless(b_.CreateIsNotNull(inside->bits), !node.narrows);
  unguarded_ = std::exchange(active_, inside);
}

void Emitter::jump(const Node& node) {
  const ir::Instruction& source = *site_->source;
  Value* goes = b_.getTrue();  // The way that the trace does.
  if (source.op->name != "jump") {
    Value* zero = b_.CreateIsNull(b_.CreateOr(input(0).value, input(1).value));
    goes = node.taken == (source.op->name == "jump_if_zero") ? zero : b_.CreateNot(zero);
  } else if (source.guard) {
    const ir::Operand mask = source.guard->mask;
    Value* flags =
        read_flags(mask, mask.is_register() ? place_of(mask, site_->step->operand(1)) : Place{});
    goes = b_.none(node.taken != source.guard->negated ? b_.CreateNot(flags) : flags, *active_);
    // With no lane active, the interpreter takes it.
    if (lockstep_ && !node.taken) goes = b_.CreateAnd(goes, b_.CreateIsNotNull(active_->bits));
  }
  const bool last = &node == &trace_.nodes.back();
  if (!last || trace_.end != nullptr) {
    leave_unless(goes, node.sure);
    return meet_parked(last ? *trace_.end : *(&node + 1)->site);
  }

  // The end of a round. The interpreter ends the wave's turn, or the loop.
  const auto cost = std::bit_cast<control::Cost>(u32{site_->step->immediate});
  Value* counter = field(offsetof(Wave, steps_left));
  Value* left = b_.CreateSub(b_.CreateLoad(b_.getInt64Ty(), counter), b_.getInt64(cost.steps));
  leave_unless(b_.CreateAnd(goes, b_.CreateIsNotNeg(left)), false);
  close_loop();
  b_.CreateStore(left, counter);
  b_.CreateBr(loop_);
}

Emitter::LoopUses Emitter::loop_uses() const {
  LoopUses uses;
  auto& [incoming, written] = uses;
  bool same_lanes = true;
  for (const Node& node : trace_.nodes) {
    same_lanes &= !node.narrows && (node.role != Role::set_active || (node.all && trace_.all));
    if (node.site->kind != Site::Kind::instruction) continue;
    const ir::Instruction& source = *node.site->source;
    for (unsigned i = 0; i < source.inputs.size() + source.results.size(); ++i) {
      const bool is_input = i < source.inputs.size();
      const ir::Operand operand =
          is_input ? source.inputs[i] : source.results[i - source.inputs.size()];
      if (!operand.is_register()) continue;
      const Place place = place_at(*node.site, i);
      if (!is_input) {
        written.insert(place);
        if (operand.kind == ir::Operand::Kind::mask && lockstep_)
          written.insert({place.offset + 4, place.number, place.form});
      } else if (!written.contains(place)) {
        const bool bets = same_lanes && place.form == Place::Form::lanes;
        incoming.try_emplace(place, bets ? bet_offsets(node, i) : std::nullopt);
      }
    }
  }
  return uses;
}

void Emitter::open_loop() {
  const auto [incoming, written] = loop_uses();
  const bool steady =
      trace_.all || std::ranges::count(trace_.nodes, Role::set_active, &Node::role) == 0;
  loop_mask_ = steady ? active_ : &b_.everyone;
  std::vector<Lanes> first;
  std::size_t vectors = 0;
  for (const auto& [place, offsets] : incoming) {
    const bool has_base = offsets && steady;
    if (has_base) base_of(place, *offsets);
    const bool is_vector = !has_base && place.form != Place::Form::word;
    if (!written.contains(place) || (is_vector && ++vectors > most_carried)) continue;
    const Lanes value = registers_.read(place, *loop_mask_);
    first.push_back(is_vector ? Lanes{b_.spread(value)} : value);
    carried_.push_back({place, nullptr, first.back().offsets});
  }
  settle();
  checkpoint_ = nullptr;

  llvm::BasicBlock* before = b_.GetInsertBlock();
  loop_ = llvm::BasicBlock::Create(b_.getContext(), "", &function_);
  b_.CreateBr(loop_);
  b_.SetInsertPoint(loop_);
  const auto phi = [&](Value* initial) {
    llvm::PHINode* made = b_.CreatePHI(initial->getType(), 2);
    made->addIncoming(initial, before);
    return made;
  };
  for (const Place place : written) registers_.forget(place);
  for (std::size_t i = 0; i < carried_.size(); ++i) {
    carried_[i].phi = phi(first[i].value);
    registers_.write(carried_[i].place, {carried_[i].phi, carried_[i].offsets}, *loop_mask_);
  }
  if (!steady) active_ = &make_mask(loop_active_ = phi(active_->bits), nullptr, &b_.everyone);
}

void Emitter::close_loop() {
  if (trace_.all && !active_->all()) {
    bet(b_.CreateICmpEQ(active_->bits, b_.everyone.bits));
    active_ = &b_.everyone;
  }
  std::vector<Value*> next;
  for (const Carried& carried : carried_) {
    const bool is_vector = carried.phi->getType()->isVectorTy();
    next.push_back(is_vector ? b_.spread(registers_.read(carried.place, *loop_mask_))
                             : base_of(carried.place, carried.offsets));
  }
  settle();
  for (std::size_t i = 0; i < carried_.size(); ++i) {
    carried_[i].phi->addIncoming(next[i], b_.GetInsertBlock());
    registers_.forget(carried_[i].place);
  }
  if (loop_active_ != nullptr) loop_active_->addIncoming(active_->bits, b_.GetInsertBlock());
  registers_.move_to(trace_.head().step->instruction);
  registers_.save();
}

void Emitter::run() {
  active_ = &make_mask(function_.getArg(2));
  if (trace_.all) {
    bet(b_.CreateICmpEQ(active_->bits, b_.everyone.bits));
    active_ = &b_.everyone;
  }
  if (trace_.end == nullptr) open_loop();
  for (const Node& node : trace_.nodes) {
    site_ = node.site;
    registers_.move_to(site_->step->instruction);
    emit(node);
  }
  if (trace_.end == nullptr) return;
  settle();
  registers_.move_to(trace_.end->step->instruction);
  llvm::LoadInst* handler = b_.CreateLoad(b_.getPtrTy(), b_.address(trace_.end->step));
  handler->setAtomic(llvm::AtomicOrdering::Acquire);
  go(*trace_.end, handler);
}

}  // namespace lanewise::executive::jit
