// Makes a handler out of a trace.
//
// The code bets on what the samples showed. A lost bet goes back to the interpreter at a
// checkpoint: a step since which nothing has been stored, so that it can simply run again.
#pragma once

#include <deque>
#include <set>

#include "executive/jit/compiler/registers.h"
#include "executive/jit/compiler/trace.h"
#include "executive/jit/compiler/widen.h"

namespace lanewise::executive::jit {

class Emitter {
 public:
  /// The function has a handler's type, and no body yet.
  Emitter(llvm::Function& function, const Trace& trace, const Profile& profile,
          const std::vector<bool>& uniform, LaneFunctions& lane_functions);
  void run();

 private:
  /// A register that a loop keeps in an LLVM value from one round to the next.
  struct Carried {
    Place place;
    llvm::PHINode* phi;
    Offsets offsets;
  };

  // emitter.cpp: operands, bets and ops.
  [[nodiscard]] Place place_of(ir::Operand operand, u32 offset) const;
  /// Of an input, or past the inputs of a result.
  [[nodiscard]] Place place_at(const Site& site, unsigned operand) const;
  Lanes input(unsigned index);
  /// The input as a word plus these offsets, which is a bet if it is not known to be that.
  Value* base_of(unsigned index, const Offsets& offsets, u64 among = ~u64{0});
  Value* base_of(Place place, const Offsets& offsets, u64 among = ~u64{0});
  Value* read_bits(ir::Operand operand, Place place);
  Value* read_flags(ir::Operand operand, Place place);
  void write_bits(Place place, Value* bits);
  void result(unsigned index, Lanes value);

  void bet(Value* holds);
  /// Bets that a vector is zero in the active lanes.
  void bet_zero(Value* vector);
  void bet_no_wrap(const Lanes& value);
  /// Bets that a result of arithmetic is not NaN, so that no rule for NaNs has to be applied.
  void bet_number(Value* value);
  /// Tests the bets made so far, or those that a load needs.
  void settle();
  void settle_addresses();

  void emit(const Node& node);
  void elementwise(const Node& node);
  void mask_logic();

  // flow.cpp: entering, branching, looping and leaving.
  Value* field(std::size_t offset);
  const Mask& make_mask(Value* bits, Value* flags = nullptr, const Mask* within = nullptr);
  void go(const Site& site, Value* handler);
  llvm::BasicBlock* exit_here();
  void branch_unless(Value* holds, llvm::BasicBlock* exit);
  void leave_unless(Value* holds, bool sure);
  void meet_parked(const Site& next);
  void set_active(const Node& node);
  void guard(const Node& node);
  void jump(const Node& node);
  struct LoopUses {
    /// What the loop reads before it writes, with the offsets that its first reader bets on.
    std::map<Place, std::optional<Offsets>> incoming;
    std::set<Place> written;
  };
  [[nodiscard]] LoopUses loop_uses() const;
  void open_loop();
  void close_loop();

  // access.cpp: loads and stores.
  struct Bounds {
    Value *host, *high, *bias, *size;
  };
  Bounds bounds(const Reach& reach);
  Value* locate(const Node& node);
  void access(const Node& node);
  void prefetch_beyond(const Reach& reach, Value* base);
  void access_local(const Reach& reach);
  void load_scattered(const Reach& reach);
  void load_shuffled(const Reach& reach, Value* base);
  void store_shuffled(const Reach& reach, Value* base);

  llvm::Function& function_;
  const Trace& trace_;
  const Profile& profile_;
  LaneFunctions& lane_functions_;
  const bool lockstep_;
  LaneBuilder b_;
  Registers registers_;

  const Site* site_;
  std::deque<Mask> masks_;
  const Mask* active_ = nullptr;
  const Mask* unguarded_ = nullptr;  ///< Inside a guard that the trace has opened.
  /// The flags that a mask's two words were made from, and the lanes for which they hold.
  std::map<std::pair<Value*, Value*>, std::pair<Value*, const Mask*>> flags_;

  llvm::BasicBlock* checkpoint_ = nullptr;
  Value *holds_ = nullptr, *strays_ = nullptr;  ///< The bets that are not yet tested.

  std::vector<std::pair<Value*, const Mask*>> numbers_;

  llvm::BasicBlock* loop_ = nullptr;
  const Mask* loop_mask_ = nullptr;  ///< The lanes for which carried registers hold.
  llvm::PHINode* loop_active_ = nullptr;
  std::vector<Carried> carried_;
  std::map<std::size_t, Value*> located_;  ///< The host address of each leading access.
};

}  // namespace lanewise::executive::jit
