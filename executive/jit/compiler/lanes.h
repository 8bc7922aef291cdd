// LLVM values that stand for a wave's lanes.
#pragma once

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>

#include "executive/jit/compiler/linear.h"

namespace lanewise::executive::jit {

using llvm::Value;

/// A vector of words, or one word plus a constant for each lane. A true flag is a word of ones.
struct Lanes {
  Value* value = nullptr;
  Offsets offsets = {};

  [[nodiscard]] bool wide() const { return value->getType()->isVectorTy(); }
  [[nodiscard]] bool uniform() const { return !wide() && offsets.empty(); }
};

/// A set of active lanes.
struct Mask {
  Value* bits;
  Value* flags;                  ///< Null if it is every lane.
  const Mask* within = nullptr;  ///< One that is known to hold it.

  [[nodiscard]] bool all() const { return flags == nullptr; }
  [[nodiscard]] bool covers(const Mask& other) const {
    return all() || &other == this || (other.within != nullptr && covers(*other.within));
  }
};

class LaneBuilder : public llvm::IRBuilder<> {
 public:
  LaneBuilder(llvm::BasicBlock* block, unsigned lanes)
      : IRBuilder(block), lanes(lanes), everyone{getInt64(low_bits(lanes)), nullptr} {}

  llvm::Type* words() { return llvm::FixedVectorType::get(getInt32Ty(), lanes); }
  Value* constants(const Offsets& offsets) {
    if (offsets.empty()) return llvm::Constant::getNullValue(words());
    return llvm::ConstantDataVector::get(
        getContext(), llvm::ArrayRef(reinterpret_cast<const u32*>(offsets.data()), lanes));
  }

  Value* spread(const Lanes& from) {
    if (from.wide()) return from.value;
    Value* same = CreateVectorSplat(lanes, from.value);
    return from.offsets.empty() ? same : CreateAdd(same, constants(from.offsets));
  }

  /// Flags as truth values. Across blocks they stay words, which is what AVX2 has.
  Value* truths(Value* flags) {
    auto* made = llvm::dyn_cast<llvm::SExtInst>(flags);
    const bool here = made != nullptr && made->getParent() == GetInsertBlock();
    return here ? made->getOperand(0) : CreateIsNeg(flags);
  }
  /// Flags from words that are 0 or 1.
  Value* flags_from(Value* words) {
    auto* made = llvm::dyn_cast<llvm::ZExtInst>(words);
    const bool truth = made != nullptr && made->getSrcTy()->isIntOrIntVectorTy(1);
    return truth ? CreateSExt(made->getOperand(0), words->getType()) : CreateNeg(words);
  }

  Value* bits_of(Value* flags) {
    if (!flags->getType()->isVectorTy()) return CreateSExt(flags, getInt64Ty());
    return CreateZExt(CreateBitCast(truths(flags), getIntNTy(lanes)), getInt64Ty());
  }
  Value* flags_of(Value* bits) {
    llvm::Type* type = llvm::FixedVectorType::get(getInt1Ty(), lanes);
    return CreateSExt(CreateBitCast(CreateTrunc(bits, getIntNTy(lanes)), type), words());
  }

  /// True if no word of a vector, or no flag, is set in any lane of a mask.
  Value* none(Value* value, const Mask& among) {
    if (!value->getType()->isVectorTy())
      return CreateIsNull(CreateAnd(CreateSExt(value, getInt64Ty()), among.bits));
    if (!among.all()) value = CreateAnd(value, among.flags);
    constexpr unsigned tested = 8;
    for (unsigned half = lanes / 2; half >= tested; half /= 2) {
      value = CreateOr(CreateShuffleVector(value, llvm::createSequentialMask(0, half, 0)),
                       CreateShuffleVector(value, llvm::createSequentialMask(half, half, 0)));
    }
    return CreateIsNull(CreateBitCast(CreateIsNotNull(value), getIntNTy(tested)));
  }

  Value* blend(const Mask& mask, Value* inside, Value* outside) {
    return mask.all() ? inside : CreateSelect(truths(mask.flags), inside, outside);
  }

  Value* at(Value* pointer, s64 bytes) {
    return CreatePtrAdd(pointer, getInt64(static_cast<u64>(bytes)));
  }
  Value* address(const void* known) {
    return CreateIntToPtr(getInt64(reinterpret_cast<u64>(known)), getPtrTy());
  }

  const unsigned lanes;
  const Mask everyone;
};

}  // namespace lanewise::executive::jit
