// The emitter's loads and stores. Each bets on the window that the interpreter keeps for its step,
// so an access that needs another, or that faults, is the interpreter's.
#include "executive/interpreter/access.h"
#include "executive/jit/compiler/emitter.h"

namespace lanewise::executive::jit {
namespace {

constexpr llvm::Align unaligned;
constexpr u32 prefetch_distance = 2048, cache_line = 64;

/// Other threads see global memory, so its accesses keep their order.
bool is_ordered(const Reach& reach) { return reach.space == ir::Space::global; }

/// Lanes that follow one another move in one piece, however many they are.
unsigned group_size(const Reach& reach, unsigned lanes) {
  unsigned size = lanes;
  while (size > Reach::group && !reach.dense(size, lanes)) size /= 2;
  return size;
}

}  // namespace

/// An access is legal if its address's high word is `high`, and it lies within `size` bytes of
/// `host` when it starts at its low word plus `bias`.
Emitter::Bounds Emitter::bounds(const Reach& reach) {
  const bool shared = reach.space == ir::Space::shared;
  const auto load = [&](llvm::Type* type, Value* at) {
    llvm::LoadInst* value = b_.CreateLoad(type, at);
    value->setMetadata(llvm::LLVMContext::MD_invariant_load,
                       llvm::MDNode::get(b_.getContext(), {}));
    return value;
  };
  Value* window = shared ? field(offsetof(Wave, shared))
                         : b_.at(load(b_.getPtrTy(), field(offsetof(Wave, windows))),
                                 sizeof(Window) * site_->step->immediate);
  const auto word = [&](std::size_t offset) {
    return load(b_.getInt32Ty(), b_.at(window, offset));
  };
  Value* host = load(b_.getPtrTy(), b_.at(window, offsetof(Window, host)));
  Value* bias = word(offsetof(Window, bias));
  Value* count = b_.CreateZExt(word(offsetof(Window, count)), b_.getInt64Ty());
  if (!shared) {
    return {host, word(offsetof(Window, high)), bias,
            b_.CreateAdd(count, b_.getInt64(reach.bytes() - 1))};
  }
  const bool generic = site_->source->space == ir::Space::generic;
  return {host, generic ? b_.getInt32(ir::shared_window >> 32) : nullptr,
          b_.CreateAdd(bias, b_.getInt32(site_->step->operand(2))), count};
}

/// The host address from which an access's offsets count.
Value* Emitter::locate(const Node& node) {
  const Node& leader = trace_.nodes[node.leader];
  if (&leader != &node) return b_.at(located_.at(node.leader), distance(leader, node));
  const Reach& reach = *node.reach;
  if (!site_->source->is_scalar())
    bet(b_.CreateIsNull(b_.CreateAnd(active_->bits, low_bits(b_.lanes) & ~reach.lanes)));
  const Bounds window = bounds(reach);
  if (window.high != nullptr) bet(b_.CreateICmpEQ(base_of(1, {}), window.high));
  Value* base = b_.CreateAdd(base_of(0, reach.offsets, reach.lanes), window.bias);
  bet(b_.CreateIsNull(b_.CreateAnd(base, site_->step->operand(3) - 1)));
  const auto [begin, end] = node.tested;
  Value* start =
      b_.CreateZExt(b_.CreateAdd(base, b_.getInt32(static_cast<u32>(begin))), b_.getInt64Ty());
  bet(b_.CreateICmpULE(b_.CreateAdd(start, b_.getInt64(end - begin)), window.size));
  return located_[node.leader] = b_.at(b_.CreatePtrAdd(window.host, start), -begin);
}

void Emitter::load_scattered(const Reach& reach) {
  const Bounds window = bounds(reach);
  if (window.high != nullptr) bet_zero(b_.CreateXor(b_.spread(input(1)), b_.spread({window.high})));
  Value* distances = b_.CreateAdd(b_.spread(input(0)), b_.spread({window.bias}));
  bet_zero(b_.CreateAnd(distances, site_->step->operand(3) - 1));
  // The host's gather takes signed distances.
  bet(b_.CreateICmpUGE(window.size, b_.getInt64(reach.bytes())));
  Value* last = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin,
                                         b_.CreateSub(window.size, b_.getInt64(reach.bytes())),
                                         b_.getInt64(low_bits(31)));
  Value* held = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, distances,
                                         b_.spread({b_.CreateTrunc(last, b_.getInt32Ty())}));
  bet_zero(b_.CreateXor(held, distances));
  settle_addresses();
  result(0, {b_.CreateMaskedGather(b_.words(), b_.CreatePtrAdd(window.host, held), unaligned)});
}

void Emitter::load_shuffled(const Reach& reach, Value* base) {
  const auto load = [&](s64 at, unsigned count) {
    llvm::Type* type = llvm::FixedVectorType::get(b_.getIntNTy(8 * reach.element), count);
    return b_.CreateAlignedLoad(type, b_.at(base, at), unaligned, is_ordered(reach));
  };
  const auto extend = [&](Value* value) {
    return b_.CreateIntCast(value, value->getType()->getWithNewBitWidth(32),
                            is_signed(site_->source->type));
  };
  if (reach.offsets.empty()) {
    // Up to 16 bytes come in one piece, as another thread may be storing them in one.
    Value* row = load(0, reach.count);
    for (unsigned i = 0; i < reach.count; ++i) result(i, {extend(b_.CreateExtractElement(row, i))});
    return;
  }

  const unsigned size = group_size(reach, b_.lanes);
  std::vector<llvm::SmallVector<Value*>> columns(reach.count);
  for (unsigned first = 0; first < b_.lanes; first += size) {
    u64 group = reach.lanes & low_bits(size) << first;
    if (group == 0) group = reach.lanes & -reach.lanes;
    // Two loads that may overlap cover the span, and no byte beyond it.
    const auto [begin, end] = reach.span(group);
    const unsigned elements = (end - begin) / reach.element, piece = std::bit_floor(elements);
    Value* low = load(begin, piece);
    Value* high = piece == elements ? low : load(end - piece * reach.element, piece);
    for (unsigned column = 0; column < reach.count; ++column) {
      llvm::SmallVector<int, 64> picks;
      for (unsigned lane = first; lane < first + size; ++lane) {
        const s64 offset = (group >> lane & 1) != 0 ? reach.offset(lane) : begin;
        const unsigned index = (offset - begin) / reach.element + column;
        picks.push_back(index < piece ? index : index + 2 * piece - elements);
      }
      columns[column].push_back(b_.CreateShuffleVector(low, high, picks));
    }
  }
  for (unsigned i = 0; i < reach.count; ++i)
    result(i, {extend(size == b_.lanes ? columns[i][0] : concatenateVectors(b_, columns[i]))});
}

void Emitter::store_shuffled(const Reach& reach, Value* base) {
  llvm::SmallVector<Value*, 4> columns;
  for (unsigned i = 0; i < reach.count; ++i) {
    columns.push_back(b_.CreateTrunc(b_.spread(input(after_address + i)),
                                     b_.words()->getWithNewBitWidth(8 * reach.element)));
  }
  Value* data = reach.count == 1 ? columns[0] : concatenateVectors(b_, columns);
  Value* flags =
      reach.whole || active_->all() ? llvm::Constant::getAllOnesValue(b_.words()) : active_->flags;
  const unsigned size = group_size(reach, b_.lanes);
  for (unsigned first = 0; first < b_.lanes; first += size) {
    const u64 group = reach.lanes & low_bits(size) << first;
    if (group == 0) continue;
    const auto [begin, end] = reach.span(group);
    const unsigned elements = std::bit_ceil(static_cast<unsigned>(end - begin) / reach.element);
    llvm::SmallVector<int, 64> picks(elements, 0), owners(elements, b_.lanes);
    for (const unsigned lane : SetBits{group}) {
      for (unsigned column = 0; column < reach.count; ++column) {
        const unsigned index = (reach.offset(lane) - begin) / reach.element + column;
        picks[index] = column * b_.lanes + lane;
        owners[index] = lane;
      }
    }
    Value* at = b_.at(base, begin);
    Value* piece = b_.CreateShuffleVector(data, picks);
    Value* mask = b_.CreateIsNeg(b_.CreateShuffleVector(flags, b_.constants({}), owners));
    const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
    if (known == nullptr || !known->isAllOnesValue()) {
      if (reach.space == ir::Space::global) {
        b_.CreateMaskedStore(piece, at, unaligned, mask);
        continue;
      }
      // Shared memory is this thread's alone, and has slack after it.
      piece =
          b_.CreateSelect(mask, piece, b_.CreateAlignedLoad(piece->getType(), at, unaligned, true));
    }
    b_.CreateAlignedStore(piece, at, unaligned, is_ordered(reach));
  }
}

/// Later waves usually carry on where a contiguous access ends.
void Emitter::prefetch_beyond(const Reach& reach, Value* base) {
  if (reach.space != ir::Space::global || !reach.dense(b_.lanes, b_.lanes)) return;
  for (u32 at = 0; at < b_.lanes * reach.bytes(); at += cache_line) {
    b_.CreateIntrinsic(
        b_.getVoidTy(), llvm::Intrinsic::prefetch,
        {b_.at(base, prefetch_distance + at), b_.getInt32(0), b_.getInt32(3), b_.getInt32(1)});
  }
}

void Emitter::access_local(const Reach& reach) {
  if (site_->source->space == ir::Space::generic)
    bet(b_.CreateICmpEQ(base_of(1, {}), b_.getInt32(ir::local_window >> 32)));
  Value* address = b_.CreateAdd(base_of(0, {}), b_.getInt32(site_->step->operand(2)));
  bet(b_.CreateIsNull(b_.CreateAnd(address, (site_->step->operand(3) - 1) | 3)));
  address = b_.CreateZExt(address, b_.getInt64Ty());
  bet(b_.CreateICmpULE(b_.CreateAdd(address, b_.getInt64(reach.bytes())),
                       b_.getInt64(profile_.program.kernel.local_bytes)));
  reach.writes ? settle() : settle_addresses();
  Value* rows = b_.CreatePtrAdd(b_.CreateLoad(b_.getPtrTy(), field(offsetof(Wave, local))),
                                b_.CreateMul(address, b_.getInt64(b_.lanes)));
  for (unsigned i = 0; i < reach.count; ++i) {
    Value* row = b_.at(rows, i * b_.lanes * sizeof(u32));
    Value* old = b_.CreateAlignedLoad(b_.words(), row, unaligned, reach.writes && !active_->all());
    if (reach.writes) {
      b_.CreateAlignedStore(b_.blend(*active_, b_.spread(input(after_address + i)), old), row,
                            unaligned);
    } else {
      result(i, {old});
    }
  }
}

void Emitter::access(const Node& node) {
  const Reach& reach = *node.reach;
  if (reach.way == Reach::Way::scattered) return load_scattered(reach);
  if (reach.way == Reach::Way::local) {
    access_local(reach);
  } else {
    if (reach.whole) bet(b_.CreateICmpEQ(active_->bits, b_.everyone.bits));
    Value* base = locate(node);
    reach.writes ? settle() : settle_addresses();
    prefetch_beyond(reach, base);
    if (reach.way == Reach::Way::spaced) {
      Offsets offsets(b_.lanes, static_cast<s32>(reach.span().first));
      for (const unsigned lane : SetBits{reach.lanes}) offsets[lane] = reach.offsets[lane];
      result(0, {b_.CreateMaskedGather(b_.words(), b_.CreatePtrAdd(base, b_.constants(offsets)),
                                       unaligned)});
    } else {
      reach.writes ? store_shuffled(reach, base) : load_shuffled(reach, base);
    }
  }
  if (reach.writes) checkpoint_ = nullptr;
}

}  // namespace lanewise::executive::jit
