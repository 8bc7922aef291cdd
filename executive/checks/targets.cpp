#include "executive/checks/targets.h"

#include <algorithm>
#include <cstring>

#include "executive/checks/footprint.h"
#include "ir/async.h"
#include "ir/flow.h"
#include "ir/ops/async.inc"
#include "ir/ops/buffer.inc"
#include "ir/ops/memory.inc"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using ir::Instruction;
using ir::Operand;

/// Marks a value that nothing has read yet. Code under a lane mask may overwrite only part of it.
constexpr u64 unread = u64{1} << Provenance::parameters;

bool writes_global(const Instruction& instruction) {
  if (instruction.is(op::buffer_store) || instruction.is(op::buffer_store_format)) return true;
  if (instruction.is(op::bulk_copy) || instruction.is(op::tensor_copy))
    return static_cast<const ir::BulkTransfer&>(*instruction.detail).to_global;
  return (instruction.space == ir::Space::global || instruction.space == ir::Space::generic) &&
         Shape::of(instruction).kind > Shape::Kind::read && !instruction.is(op::async_copy) &&
         !instruction.is(op::mbarrier_init);
}

/// Pinned registers are followed along the code. Any other holds all that it is ever given.
class Flow {
 public:
  Flow(const ir::Kernel& kernel, Provenance& result)
      : kernel_(kernel), result_(result), values_(kernel.registers.size()) {
    for (u32 number = 0; number < values_.size(); ++number) {
      if (kernel.registers[number].life == ir::Register::Life::pinned) pinned_.push_back(number);
    }
  }

  void run() {
    const std::vector<ir::BasicBlock> blocks = basic_blocks(kernel_.code);
    std::vector<u64> entries(blocks.size() * pinned_.size());
    while (std::exchange(changed_, false)) {
      for (std::size_t block = 0; block < blocks.size(); ++block) {
        for (std::size_t i = 0; i < pinned_.size(); ++i)
          values_[pinned_[i]] = entries[block * pinned_.size() + i];
        for (u32 at = blocks[block].begin; at < blocks[block].end; ++at) step(at);
        for (const u32 next : blocks[block].successors) {
          for (std::size_t i = 0; i < pinned_.size(); ++i)
            widen(entries[next * pinned_.size() + i], values_[pinned_[i]]);
        }
      }
    }
  }

 private:
  void widen(u64& set, u64 more) {
    changed_ |= (more & ~set) != 0;
    set |= more;
  }

  [[nodiscard]] bool is_pinned(Operand operand) const {
    return kernel_.registers[operand.value].life == ir::Register::Life::pinned;
  }

  u64 read(Operand operand) {
    if (!operand.is_register() || operand.kind == Operand::Kind::mask) return 0;
    return values_[operand.value] &= ~unread;
  }

  void step(u32 at) {
    const Instruction& instruction = kernel_.code[at];
    u64 value = 0;
    for (const Operand input : instruction.inputs) value |= read(input);
    if (instruction.inputs.size() >= 2) {
      const u64 address = instruction.is(op::tensor_copy)
                              ? Provenance::anywhere
                              : read(instruction.inputs[0]) | read(instruction.inputs[1]);
      result_.of_address[at] = address;
    }
    const bool has_effect = instruction.op->has(ir::trait::effect);
    if (instruction.is(op::parameter)) {
      const u32 pair = instruction.inputs[0].value / sizeof(u64);
      value = pair < Provenance::parameters ? u64{1} << pair : Provenance::anywhere;
    } else if (instruction.is(op::segment_address) || instruction.space != ir::Space::none ||
               instruction.op->inputs.starts_with("sssss") != instruction.is(op::buffer_address) ||
               instruction.op->has(ir::trait::polls)) {
      value = Provenance::anywhere;
    }
    for (const Operand result : instruction.results) {
      u64& held = values_[result.value];
      if (!is_pinned(result)) {
        widen(held, value);
      } else if (result.kind == Operand::Kind::lane) {
        const bool partly =
            (has_effect && instruction.space == ir::Space::none) || instruction.guard;
        held = value | unread | (partly || (held & unread) != 0 ? held : 0);
      } else {
        held = value | (has_effect ? held : 0);
      }
    }
  }

  const ir::Kernel& kernel_;
  Provenance& result_;
  std::vector<u64> values_;
  std::vector<u32> pinned_;
  bool changed_ = true;
};

}  // namespace

Provenance::Provenance(const ir::Kernel& kernel) : of_address(kernel.code.size()) {
  Flow(kernel, *this).run();
  for (std::size_t at = 0; at < kernel.code.size(); ++at) {
    if (writes_global(kernel.code[at])) of_writes.insert(of_address[at]);
  }
}

Targets::Targets(const Provenance& provenance, const Launch& launch) {
  std::vector<u64> pointers(std::min<u64>(launch.parameters.size() / 8, Provenance::parameters));
  if (!pointers.empty())
    std::memcpy(pointers.data(), launch.parameters.data(), pointers.size() * sizeof(u64));
  u64 arrays = 0, written = 0;
  for (unsigned i = 0; i < pointers.size(); ++i)
    arrays |= u64{launch.memory.find(pointers[i]).has_value()} << i;
  // A value from memory that is added to an array's address counts as an index into that array.
  for (const u64 sources : provenance.of_writes) {
    if ((sources & arrays) == 0 && (sources & Provenance::anywhere) != 0) {
      written_ = ~u64{0};
      return;
    }
    written |= sources & arrays;
  }
  for (const unsigned i : SetBits{written})
    regions_.push_back(launch.memory.find(pointers[i]).value_or(Region{}));
  for (unsigned i = 0; i < pointers.size(); ++i) {
    // Borrowed arrays may overlap.
    const Region own = launch.memory.find(pointers[i]).value_or(Region{});
    const auto overlaps = [&](const Region& other) {
      return own.holds(other.begin, 1) || other.holds(own.begin, 1);
    };
    if (std::ranges::none_of(regions_, overlaps)) continue;
    written_ |= u64{1} << i;
    if (!holds(own.begin) || !holds(own.begin + own.size - 1)) regions_.push_back(own);
  }
}

bool Targets::holds(u64 address) const {
  return written_.load(std::memory_order_relaxed) == ~u64{0} ||
         std::ranges::any_of(regions_, [&](const Region& each) { return each.holds(address, 1); });
}

}  // namespace lanewise::executive::checks
