#include "executive/jit/compiler/widen.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/VectorTypeUtils.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace lanewise::executive::jit {
namespace {

using llvm::Value;

/// Those that every host does inline. The others would become calls of the C library.
bool is_inline(llvm::Intrinsic::ID id) {
  using enum llvm::Intrinsic::IndependentIntrinsics;
  return llvm::is_contained({abs,
                             smin,
                             smax,
                             umin,
                             umax,
                             ctpop,
                             ctlz,
                             cttz,
                             fshl,
                             fshr,
                             bswap,
                             bitreverse,
                             uadd_sat,
                             usub_sat,
                             sadd_sat,
                             ssub_sat,
                             fma,
                             fabs,
                             sqrt,
                             copysign,
                             trunc,
                             floor,
                             ceil,
                             rint,
                             roundeven,
                             is_fpclass,
                             uadd_with_overflow,
                             usub_with_overflow,
                             scmp,
                             ucmp},
                            id);
}

bool is_results(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == "lanewise_results";
}

bool can_widen(const llvm::Instruction& instruction) {
  using namespace llvm;
  if (instruction.getType()->isIntegerTy(128) || instruction.getType()->isVectorTy()) return false;
  if (const auto* call = dyn_cast<CallInst>(&instruction))
    return is_results(*call) || isa<AssumeInst>(call) || is_inline(call->getIntrinsicID());
  if (instruction.isIntDivRem()) return isa<Constant>(instruction.getOperand(1));
  return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, PHINode, FreezeInst,
             ExtractValueInst, GetElementPtrInst, LoadInst, BranchInst, SwitchInst, ReturnInst,
             UnreachableInst>(instruction);
}

/// Runs every block of a function with no loops, each under the condition that leads to it. Blocks
/// that the mode and constant inputs rule out cost nothing.
class Widener : llvm::ValueMaterializer {
 public:
  Widener(llvm::IRBuilder<>& builder, unsigned lanes, std::vector<Value*>* numbers)
      : builder_(builder),
        module_(*builder.GetInsertBlock()->getModule()),
        lanes_(lanes),
        numbers_(numbers) {}
  virtual ~Widener() = default;

  std::array<Value*, 3> run(const llvm::Function& function, std::span<Value* const> arguments) {
    for (unsigned i = 0; i < arguments.size(); ++i) values_[function.getArg(i)] = arguments[i];
    conditions_[&function.getEntryBlock()] = builder_.getTrue();
    for (const llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
      condition_ = conditions_.lookup(block);
      if (condition_ == nullptr) continue;
      for (const llvm::Instruction& instruction : *block) {
        if (is_results(instruction)) {
          return {get(instruction.getOperand(0)), get(instruction.getOperand(1)),
                  get(instruction.getOperand(2))};
        }
        if (instruction.isTerminator()) {
          leave(instruction);
        } else if (!llvm::isa<llvm::AssumeInst>(instruction)) {
          Value* value = emit(instruction);
          values_[&instruction] = value;
        }
      }
    }
    fail(ErrorKind::internal, "a lane function gives no results");
  }

 private:
  static bool is_wide(const Value* value) { return llvm::isVectorizedTy(value->getType()); }

  /// Copies a table into the module that is being built.
  Value* materialize(Value* value) override {
    auto* table = llvm::dyn_cast<llvm::GlobalVariable>(value);
    if (table == nullptr) return nullptr;
    return module_.getOrInsertGlobal(table->getName(), table->getValueType(), [&] {
      auto* copy = new llvm::GlobalVariable(module_, table->getValueType(), true,
                                            llvm::GlobalValue::InternalLinkage,
                                            table->getInitializer(), table->getName());
      copy->setAlignment(table->getAlign());
      return copy;
    });
  }

  Value* get(Value* value) {
    if (!llvm::isa<llvm::Constant>(value)) return values_.lookup(value);
    if (llvm::isa<llvm::ConstantData>(value)) return value;
    llvm::ValueToValueMapTy copies;
    return MapValue(value, copies, llvm::RF_None, nullptr, this);
  }

  Value* spread(Value* value) {
    return is_wide(value) ? value : builder_.CreateVectorSplat(lanes_, value);
  }

  Value* add(llvm::Instruction* instruction) {
    builder_.Insert(instruction);
    Value* simpler = simplifyInstruction(instruction, module_.getDataLayout());
    if (simpler == nullptr) return instruction;
    instruction->eraseFromParent();
    return simpler;
  }

  Value* choose(Value* condition, Value* a, Value* b) {
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition))
      return known->isOne() ? a : b;
    const bool wide = is_wide(condition) || is_wide(a) || is_wide(b);
    return add(llvm::SelectInst::Create(condition, wide ? spread(a) : a, wide ? spread(b) : b));
  }

  void follow(const llvm::BasicBlock* from, const llvm::BasicBlock* to, Value* taken) {
    taken = choose(condition_, taken, builder_.getFalse());
    if (const auto* known = llvm::dyn_cast<llvm::Constant>(taken);
        known != nullptr && known->isNullValue())
      return;
    for (Value** sum : {&edges_[{from, to}], &conditions_[to]})
      *sum = *sum == nullptr ? taken : choose(*sum, builder_.getTrue(), taken);
  }

  void leave(const llvm::Instruction& last) {
    Value* otherwise = builder_.getTrue();
    const auto branch = [&](Value* taken, const llvm::BasicBlock* to) {
      follow(last.getParent(), to, taken);
      otherwise = choose(taken, builder_.getFalse(), otherwise);
    };
    if (const auto* table = llvm::dyn_cast<llvm::SwitchInst>(&last)) {
      Value* key = get(table->getCondition());
      for (const auto& entry : table->cases()) {
        Value* value = llvm::ConstantInt::get(key->getType(), entry.getCaseValue()->getValue());
        branch(builder_.CreateICmpEQ(key, value), entry.getCaseSuccessor());
      }
      follow(last.getParent(), table->getDefaultDest(), otherwise);
    } else if (const unsigned count = last.getNumSuccessors(); count > 0) {
      if (count == 2) branch(get(last.getOperand(0)), last.getSuccessor(0));
      follow(last.getParent(), last.getSuccessor(count - 1), otherwise);
    }
  }

  Value* merge(const llvm::PHINode& phi) {
    Value* merged = nullptr;
    for (unsigned i = 0; i < phi.getNumIncomingValues(); ++i) {
      Value* taken = edges_.lookup({phi.getIncomingBlock(i), phi.getParent()});
      if (taken == nullptr) continue;
      Value* value = get(phi.getIncomingValue(i));
      merged = merged == nullptr ? value : choose(taken, value, merged);
    }
    return merged;
  }

  /// A comparison's result, if it needs no code of its own.
  Value* decide(const llvm::CmpInst& compare, Value* a, Value* b) {
    using llvm::CmpInst;
    const CmpInst::Predicate test = compare.getPredicate();
    const auto* zero = llvm::dyn_cast<llvm::Constant>(b);
    if (zero == nullptr || !zero->isNullValue()) return nullptr;
    const auto* flag = llvm::dyn_cast<llvm::ZExtInst>(a);
    if (test == CmpInst::ICMP_EQ && flag != nullptr && flag->getSrcTy()->isIntOrIntVectorTy(1))
      return builder_.CreateNot(flag->getOperand(0));
    if (numbers_ == nullptr || (test != CmpInst::FCMP_UNO && test != CmpInst::FCMP_ORD) ||
        !llvm::isa<llvm::BinaryOperator, llvm::CallInst>(compare.getOperand(0))) {
      return nullptr;
    }
    numbers_->push_back(a);
    return builder_.getInt1(test == CmpInst::FCMP_ORD);
  }

  /// The low word of a 64-bit value, worked out in words where it can be: vectors hold twice as
  /// many.
  Value* low_word(Value* value, int depth = 4) {
    llvm::Type* type = value->getType()->getWithNewBitWidth(32);
    if (llvm::isa<llvm::ZExtInst, llvm::SExtInst>(value))
      return builder_.CreateIntCast(llvm::cast<llvm::User>(value)->getOperand(0), type,
                                    llvm::isa<llvm::SExtInst>(value));
    const auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(value);
    if (sum == nullptr || depth == 0 || sum->isShift() || sum->isIntDivRem())
      return builder_.CreateTrunc(value, type);
    return builder_.CreateBinOp(sum->getOpcode(), low_word(sum->getOperand(0), depth - 1),
                                low_word(sum->getOperand(1), depth - 1));
  }

  Value* emit(const llvm::Instruction& original) {
    using namespace llvm;
    if (const auto* phi = dyn_cast<PHINode>(&original)) return merge(*phi);
    const auto* call = dyn_cast<CallInst>(&original);
    SmallVector<Value*, 4> operands;
    for (Value* operand : call != nullptr ? call->args() : original.operands())
      operands.push_back(get(operand));
    if (isa<SelectInst>(original)) return choose(operands[0], operands[1], operands[2]);
    if (isa<TruncInst>(original) && original.getType()->isIntegerTy(32) && is_wide(operands[0]))
      return low_word(operands[0]);
    if (const auto* compare = dyn_cast<CmpInst>(&original)) {
      if (Value* known = decide(*compare, operands[0], operands[1])) return known;
    }

    // A lane that is not in this block may have an index outside its table.
    const bool wide =
        any_of(operands, is_wide) || (isa<LoadInst>(original) && condition_ != builder_.getTrue());
    Type* type = wide ? toVectorizedTy(original.getType(), ElementCount::getFixed(lanes_))
                      : original.getType();
    for (unsigned i = 0; wide && !isa<GetElementPtrInst>(original) && i < operands.size(); ++i) {
      if (call == nullptr ||
          !isVectorIntrinsicWithScalarOpAtArg(call->getIntrinsicID(), i, nullptr))
        operands[i] = spread(operands[i]);
    }
    if (call != nullptr) {
      CallInst* made = builder_.CreateIntrinsic(type, call->getIntrinsicID(), operands);
      made->removeFromParent();
      return add(made);
    }
    if (const auto* load = dyn_cast<LoadInst>(&original); load != nullptr && wide) {
      return builder_.CreateMaskedGather(type, operands[0], load->getAlign(), spread(condition_),
                                         Constant::getNullValue(type));
    }
    Instruction* copy = original.clone();
    copy->dropUnknownNonDebugMetadata();
    copy->mutateType(type);
    for (unsigned i = 0; i < operands.size(); ++i) copy->setOperand(i, operands[i]);
    return add(copy);
  }

  llvm::IRBuilder<>& builder_;
  llvm::Module& module_;
  unsigned lanes_;
  std::vector<Value*>* numbers_;
  Value* condition_ = nullptr;
  llvm::DenseMap<const Value*, Value*> values_;
  llvm::DenseMap<const llvm::BasicBlock*, Value*> conditions_;
  llvm::DenseMap<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>, Value*> edges_;
};

}  // namespace

LaneFunctions::LaneFunctions(llvm::LLVMContext& context)
    : module_(cantFail(llvm::getLazyBitcodeModule({lane_bitcode(), "lanes"}, context))) {}

const llvm::Function* LaneFunctions::find(const ir::Instruction& instruction) {
  const auto [entry, fresh] =
      found_.try_emplace({"lanewise_" + std::string(instruction.op->name), instruction.type});
  const llvm::GlobalVariable* table = fresh ? module_->getNamedGlobal(entry->first.first) : nullptr;
  if (table == nullptr) return entry->second;
  llvm::APInt offset(64, static_cast<u8>(instruction.type) * sizeof(void*));
  auto* function = llvm::dyn_cast_or_null<llvm::Function>(ConstantFoldLoadFromConst(
      const_cast<llvm::Constant*>(table->getInitializer()),
      llvm::PointerType::get(module_->getContext(), 0), offset, module_->getDataLayout()));
  if (function == nullptr) return nullptr;
  cantFail(function->materialize());
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> loops;
  FindFunctionBackedges(*function, loops);
  if (loops.empty() && all_of(instructions(*function), can_widen)) entry->second = function;
  return entry->second;
}

unsigned LaneFunctions::size(const ir::Instruction& instruction) {
  const llvm::Function* function = find(instruction);
  if (function == nullptr) return 0;
  const auto [entry, fresh] = sizes_.try_emplace({function, std::bit_cast<u32>(instruction.mode)});
  if (!fresh) return entry->second;

  constexpr unsigned lanes = 8;
  llvm::Module scratch("scratch", module_->getContext());
  llvm::IRBuilder<> builder(scratch.getContext());
  const std::vector<llvm::Type*> types(function->arg_size() - 1,
                                       llvm::FixedVectorType::get(builder.getInt32Ty(), lanes));
  llvm::Function* trial =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), types, false),
                             llvm::GlobalValue::ExternalLinkage, "", scratch);
  builder.SetInsertPoint(llvm::BasicBlock::Create(scratch.getContext(), "", trial));
  std::vector<Value*> inputs, numbers;
  for (llvm::Argument& argument : trial->args()) inputs.push_back(&argument);
  const auto results = widen(builder, *function, instruction.mode, inputs, lanes,
                             instruction.op->has(ir::trait::rounds) ? &numbers : nullptr);
  llvm::SetVector<Value*> needed(results.begin(), results.end());
  unsigned count = 1;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (auto* step = llvm::dyn_cast<llvm::Instruction>(needed[i])) {
      needed.insert(step->value_op_begin(), step->value_op_end());
      count += llvm::isa<llvm::BitCastInst>(step) ? 0 : 1;
    }
  }
  return entry->second = count;
}

std::array<Value*, 3> widen(llvm::IRBuilder<>& builder, const llvm::Function& function,
                            ir::Mode mode, std::span<Value* const> inputs, unsigned lanes,
                            std::vector<Value*>* numbers) {
  llvm::SmallVector<Value*, 9> arguments{builder.getInt32(std::bit_cast<u32>(mode))};
  arguments.append(inputs.begin(), inputs.end());
  return Widener(builder, lanes, numbers).run(function, arguments);
}

}  // namespace lanewise::executive::jit
