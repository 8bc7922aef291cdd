// What the memory encodings share: the kinds of load, store and atomic, and their steps.
#pragma once

#include "ir/buffer_access.h"
#include "ir/update.h"
#include "parser/amdgpu/context.h"

namespace lanewise::parser::amdgpu {

/// Which part of a register a narrow access uses.
enum class Half : u8 { whole, low, high };

struct Transfer {
  std::string_view name;
  unsigned opcode;
  Type type;
  unsigned words = 1;
  Half half = Half::whole;

  [[nodiscard]] bool stores() const {
    return name.starts_with("store") || name.starts_with("write");
  }
  [[nodiscard]] unsigned bytes() const { return bits(type) / 8 * words; }
  [[nodiscard]] std::string operands() const {
    return fmt::format("{}b{}", stores() ? "= " : "", 32 * words);
  }
};

struct Atomic {
  std::string name;
  unsigned opcode;
  Type type;
  ir::Combine how;

  /// Of its data: a compare-and-swap has the new value and then the expected one.
  [[nodiscard]] unsigned data_bits() const {
    return bits(type) * (how == ir::Combine::compare_exchange ? 2 : 1);
  }
};

/// As the flat and buffer encodings name and number them.
std::span<const Transfer> vector_transfers();
std::vector<Atomic> vector_atomics();

using Words = std::vector<Operand>;

/// Calls `load` with the registers to fill, and puts a narrow value in its half of the result.
void load_result(Context& c, Half half, const std::function<void(const Words&)>& load);
Words data_to_store(Context& c, Half half);
/// Calls `load` with temporaries, and stores them to LDS at M0 + `offset`, lane after lane.
void load_to_lds(Context& c, unsigned words, s32 offset,
                 const std::function<void(const Words&)>& load);
/// A load or store of any alignment, between the instruction's registers and an address.
void plain_transfer(Context& c, const Transfer& transfer, const ir::Address& address);
/// A load that bypasses the caches may be how a loop waits for another wave.
void poll_if_coherent(Context& c);

/// Returns the old value. `second` is only for a compare-and-swap, whose `first` is the expected.
Value emit_atomic(Context& c, const ir::Address& address, Type type, ir::Combine how,
                  const Value& first, const Value& second = {});
/// The same with the data laid out as `Atomic` says.
Value emit_atomic(Context& c, const ir::Address& address, const Atomic& atomic, const Value& data);
void emit_update(Context& c, const Value& old, const ir::Address& address, Type type,
                 ir::Update how, const Value& a, const Value& b);

/// The inputs that every op of ir/ops/buffer.inc starts with.
struct BufferOperands {
  Value resource, soffset, index, offset;
  ir::BufferAccess access;

  void emit(Context& c, const ir::Op& op, Type type, const Words& results,
            const Words& data = {}) const;
  /// Guards what follows by the lanes that the address serves.
  ir::Address guarded_address(Context& c) const;
};

/// Runs the lane ops that `body` emits in lane 0 alone, whatever EXEC is. Gives what it returns as
/// scalars.
Words in_one_lane(Context& c, const std::function<Words()>& body);

}  // namespace lanewise::parser::amdgpu
