#include "executive/jit/compiler/emitter.h"

#include "executive/interpreter/block.h"

namespace lanewise::executive::jit {

using Kind = ir::Operand::Kind;
using Form = Place::Form;

namespace {

Place high_word(Place low) { return {low.offset + 4, low.number, low.form}; }

/// The constant by which two sets of offsets differ in some lanes, if there is one.
std::optional<u32> difference(const Offsets& a, const Offsets& b, u64 among) {
  const auto apart = [&](unsigned lane) {
    return static_cast<u32>(a.empty() ? 0 : a[lane]) - static_cast<u32>(b.empty() ? 0 : b[lane]);
  };
  for (const unsigned lane : SetBits{among}) {
    if (apart(lane) != apart(*SetBits{among})) return {};
  }
  return apart(*SetBits{among});
}

}  // namespace

Emitter::Emitter(llvm::Function& function, const Trace& trace, const Profile& profile,
                 const std::vector<bool>& uniform, LaneFunctions& lane_functions)
    : function_(function),
      trace_(trace),
      profile_(profile),
      lane_functions_(lane_functions),
      lockstep_(profile.program.kernel.control == ir::Control::lockstep),
      b_(llvm::BasicBlock::Create(function.getContext(), "", &function),
         wave_lanes(profile.program.kernel.control)),
      registers_(b_, function.getArg(1), profile, uniform),
      site_(&trace.head()) {}

Place Emitter::place_of(ir::Operand operand, u32 offset) const {
  const bool pinned =
      profile_.program.kernel.registers[operand.value].life == ir::Register::Life::pinned;
  Form form = operand.kind == Kind::lane ? Form::lanes : Form::word;
  if (operand.kind == Kind::mask && !lockstep_) form = Form::flags;
  return {offset, pinned ? Place::pinned : operand.value, form};
}

Place Emitter::place_at(const Site& site, unsigned operand) const {
  const ir::Instruction& source = *site.source;
  const std::size_t inputs = source.inputs.size();
  const ir::Operand named =
      operand < inputs ? source.inputs[operand] : source.results[operand - inputs];
  return named.is_register() ? place_of(named, site.step->operand(operand)) : Place{};
}

Lanes Emitter::input(unsigned index) {
  const ir::Operand operand = site_->source->inputs[index];
  if (operand.is_constant()) return {b_.getInt32(operand.value)};
  return registers_.read(place_at(*site_, index), *active_);
}

Value* Emitter::base_of(unsigned index, const Offsets& offsets, u64 among) {
  if (site_->source->inputs[index].kind != Kind::lane) return input(index).value;
  return base_of(place_at(*site_, index), offsets, among);
}

Value* Emitter::base_of(Place place, const Offsets& offsets, u64 among) {
  const Lanes held = registers_.read(place, *active_);
  if (!held.wide()) {
    if (const auto apart = difference(held.offsets, offsets, among & low_bits(b_.lanes)))
      return b_.CreateAdd(held.value, b_.getInt32(*apart));
  }
  Value* bases = b_.CreateSub(b_.spread(held), b_.constants(offsets));
  Value* lane = b_.getInt64(0);
  if (!active_->all()) {
    lane = b_.CreateBinaryIntrinsic(
        llvm::Intrinsic::cttz, b_.CreateOr(active_->bits, u64{1} << (b_.lanes - 1)), b_.getTrue());
  }
  Value* base = b_.CreateExtractElement(bases, lane);
  bet_zero(b_.CreateXor(bases, b_.spread({base})));
  registers_.restate(place, {base, offsets}, *active_);
  return base;
}

Value* Emitter::read_bits(ir::Operand operand, Place place) {
  if (operand.is_constant()) return b_.getInt64(operand.value != 0 ? ~u64{0} : 0);
  const auto word = [&](Place which) {
    return b_.CreateZExt(registers_.read(which, *active_).value, b_.getInt64Ty());
  };
  return b_.CreateOr(word(place), b_.CreateShl(word(high_word(place)), 32));
}

Value* Emitter::read_flags(ir::Operand operand, Place place) {
  if (operand.is_constant()) return b_.getInt32(operand.value != 0 ? ~u32{0} : 0);
  Value* first = registers_.read(place, *active_).value;
  if (!lockstep_) return first;
  const auto known = flags_.find({first, registers_.read(high_word(place), *active_).value});
  if (known != flags_.end() && known->second.second->covers(*active_)) return known->second.first;
  return b_.flags_of(read_bits(operand, place));
}

void Emitter::write_bits(Place place, Value* bits) {
  bits = b_.CreateAnd(bits, active_->bits);
  registers_.write(place, {b_.CreateTrunc(bits, b_.getInt32Ty())}, *active_);
  registers_.write(high_word(place), {b_.CreateTrunc(b_.CreateLShr(bits, 32), b_.getInt32Ty())},
                   *active_);
}

void Emitter::result(unsigned index, Lanes value) {
  const Place place = place_at(*site_, site_->source->inputs.size() + index);
  if (!lockstep_ || site_->source->results[index].kind != Kind::mask)
    return registers_.write(place, std::move(value), *active_);
  write_bits(place, b_.bits_of(value.value));
  flags_[{registers_.read(place, *active_).value,
          registers_.read(high_word(place), *active_).value}] = {value.value, active_};
}

void Emitter::bet(Value* holds) {
  if (holds == b_.getTrue()) return;
  if (checkpoint_ == nullptr) checkpoint_ = exit_here();
  holds_ = holds_ == nullptr ? holds : b_.CreateAnd(holds_, holds);
}

void Emitter::bet_zero(Value* vector) {
  if (checkpoint_ == nullptr) checkpoint_ = exit_here();
  if (!active_->all()) vector = b_.CreateAnd(vector, active_->flags);
  strays_ = strays_ == nullptr ? vector : b_.CreateOr(strays_, vector);
}

/// Passing no multiple of 2^31, the lanes wrap neither as signed nor as unsigned words.
void Emitter::bet_no_wrap(const Lanes& value) {
  if (value.offsets.empty()) return;
  const auto [least, most] = extent(value.offsets);
  bet(b_.CreateIsNotNeg(
      b_.CreateXor(b_.CreateAdd(value.value, b_.getInt32(static_cast<u32>(least))),
                   b_.CreateAdd(value.value, b_.getInt32(static_cast<u32>(most))))));
}

/// Arithmetic on a NaN gives a NaN, so of a chain only the last result needs a test.
void Emitter::bet_number(Value* value) {
  if (checkpoint_ == nullptr) checkpoint_ = exit_here();
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  const bool fused = call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fma;
  const bool passes_on = fused || llvm::isa<llvm::BinaryOperator>(value);
  std::erase_if(numbers_, [&](const auto& earlier) {
    return passes_on && active_->covers(*earlier.second) &&
           is_contained(llvm::cast<llvm::User>(value)->operand_values(), earlier.first);
  });
  numbers_.emplace_back(value, active_);
}

void Emitter::settle() {
  for (const auto& [value, mask] : std::exchange(numbers_, {})) {
    Value* nan = b_.CreateFCmpUNO(value, value);
    nan = b_.spread({b_.CreateSExt(nan, nan->getType()->getWithNewBitWidth(32))});
    if (!mask->all()) nan = b_.CreateAnd(nan, mask->flags);
    strays_ = strays_ == nullptr ? nan : b_.CreateOr(strays_, nan);
  }
  settle_addresses();
}

void Emitter::settle_addresses() {
  if (strays_ != nullptr) bet(b_.none(std::exchange(strays_, nullptr), b_.everyone));
  if (holds_ != nullptr) branch_unless(std::exchange(holds_, nullptr), checkpoint_);
}

void Emitter::elementwise(const Node& node) {
  const ir::Instruction& source = *site_->source;
  std::vector<Lanes> inputs;
  std::vector<Offsets> offsets;
  for (unsigned i = 0; i < source.inputs.size(); ++i) {
    Lanes value;
    if (!source.is_scalar() && operand_letter(source.op->inputs, source.type, i) == 'm') {
      Value* flags = read_flags(source.inputs[i], place_at(*site_, i));
      value = {b_.CreateZExt(b_.truths(flags), flags->getType())};
    } else if (value = input(i); value.wide() && node.inputs) {
      value = {base_of(i, (*node.inputs)[i]), (*node.inputs)[i]};
    }
    offsets.push_back(value.offsets);
    inputs.push_back(std::move(value));
  }

  std::optional<Offsets> linear;
  if (std::ranges::none_of(inputs, &Lanes::wide) && (node.inputs || !spills_over(source)))
    linear = linear_result(source, offsets);
  std::vector<Value*> words;
  for (const Lanes& value : inputs)
    words.push_back(linear || value.uniform() ? value.value : b_.spread(value));
  std::vector<Value*> numbers;
  const bool bets = trace_.numeric && source.op->has(ir::trait::rounds);
  const auto results = widen(b_, *lane_functions_.find(source), source.mode, words, b_.lanes,
                             bets ? &numbers : nullptr);
  for (Value* number : numbers) bet_number(number);
  const Lanes first{results[0], linear.value_or(Offsets{})};
  if (linear && spills_over(source)) {
    for (const Lanes& value : inputs) bet_no_wrap(value);
    bet_no_wrap(first);
  }
  for (unsigned i = 0; i < source.results.size(); ++i) {
    const bool flag = source.results[i].kind == Kind::mask;
    result(i, i == 0 && !flag ? first : Lanes{flag ? b_.flags_from(results[i]) : results[i]});
  }
}

void Emitter::mask_logic() {
  const ir::Instruction& source = *site_->source;
  Value* in[2];
  for (unsigned i = 0; i < 2; ++i) {
    in[i] = lockstep_ ? read_bits(source.inputs[i], place_at(*site_, i))
                      : read_flags(source.inputs[i], place_at(*site_, i));
  }
  if (in[0]->getType() != in[1]->getType()) {
    for (Value*& value : in) value = b_.spread({value});
  }
  const auto choose = [&](Value* by, Value* ones, Value* zeros) {
    if (ones == zeros) return ones;
    return b_.CreateOr(b_.CreateAnd(by, ones), b_.CreateAnd(b_.CreateNot(by), zeros));
  };
  const auto entry = [&](unsigned index) {
    return llvm::ConstantInt::getSigned(in[0]->getType(), -(source.variant >> index & 1));
  };
  Value* value =
      choose(in[0], choose(in[1], entry(3), entry(2)), choose(in[1], entry(1), entry(0)));
  lockstep_ ? write_bits(place_at(*site_, 2), value) : result(0, {value});
}

void Emitter::emit(const Node& node) {
  const auto pointer = [&](Value* at) { return b_.CreateLoad(b_.getPtrTy(), at); };
  const auto word = [&](Value* at, s64 offset) {
    return Lanes{b_.CreateLoad(b_.getInt32Ty(), b_.at(at, offset))};
  };
  switch (node.role) {
    using enum Node::Role;
    case elementwise:
      return this->elementwise(node);
    case access:
      return this->access(node);
    case branch:
      return site_->kind == Site::Kind::narrow ? guard(node) : jump(node);
    case clear:
      return registers_.clear();
    case join:
      return meet_parked(site_[1]);
    case widen:
      active_ = unguarded_ != nullptr
                    ? std::exchange(unguarded_, nullptr)
                    : &make_mask(b_.CreateLoad(b_.getInt64Ty(), field(offsetof(Wave, unguarded))));
      return;
    case set_active:
      return this->set_active(node);
    case mask_logic:
      return this->mask_logic();
    case block_id:
      return result(0, word(pointer(field(offsetof(Wave, block))),
                            offsetof(Block, id) + sizeof(u32) * site_->step->operand(0)));
    case parameter:
      return result(0, word(pointer(field(offsetof(Wave, parameters))), site_->step->operand(0)));
  }
}

}  // namespace lanewise::executive::jit
