// Encodes a kernel as steps.
#include "executive/interpreter/program.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "executive/interpreter/handlers/control.h"
#include "executive/interpreter/observer.h"
#include "executive/interpreter/prepare.h"
#include "executive/interpreter/register_allocator.h"
#include "executive/interpreter/registry.h"
#include "ir/huge_pages.h"
#include "ir/ops/control.inc"

namespace lanewise::executive {
namespace {

using ir::Instruction;
using ir::Operand;

class Encoder {
 public:
  Encoder(Program& program, std::size_t prologue, numerics::VectorLevel level)
      : program_(program),
        kernel_(program.kernel),
        registry_(Registry::at(level)),
        allocator_(kernel_, prologue),
        labels_(kernel_.labels),
        prologue_(prologue) {}

  void run() {
    for (const auto& observer : program_.observers) interests_.push_back(observer->plan(kernel_));
    if (!interests_.empty()) program_.offsets.resize(kernel_.code.size());
    ir::reserve_large(program_.steps, kernel_.code.size() * Step::size_for(7) / sizeof(u64));
    for (index_ = 0; index_ < kernel_.code.size(); ++index_) {
      if (index_ == prologue_) {
        settle();
        append(control::stop, 0, {});
        program_.body = size();
        if (allocator_.has_pinned()) append(control::clear, 0, {});
      }
      encode(kernel_.code[index_]);
    }
    for (const Reference& reference : references_) {
      patch(reference.step, reference.operand, labels_[reference.label].offset - reference.step);
    }
    program_.layout = std::move(allocator_).finish();
    for (const auto& observer : program_.observers) observer->encoded(program_);
  }

 private:
  struct Label {
    bool placed = false;
    u32 offset = 0, instruction = 0;
    u64 work = 0;
  };
  struct Reference {
    u32 step, operand, label;
  };

  [[nodiscard]] u32 size() const { return program_.steps.size() * sizeof(u64); }
  std::byte* bytes(u32 offset) {
    return reinterpret_cast<std::byte*>(program_.steps.data()) + offset;
  }

  void patch(u32 step, u32 operand, u32 value) {
    std::memcpy(bytes(step + sizeof(Step) + operand * sizeof(u32)), &value, sizeof(value));
  }

  u32 append(Handler handler, u32 immediate, const std::vector<u32>& operands,
             std::size_t results = 0) {
    const u32 offset = size(), length = Step::size_for(operands.size());
    if (length > std::numeric_limits<u16>::max()) {
      fail(ErrorKind::out_of_resources, "too many operands or branch targets\n  {}",
           kernel_.describe_origin(kernel_.code[index_].origin));
    }
    const Step step{handler, immediate, index_, static_cast<u16>(operands.size() - results),
                    static_cast<u16>(length)};
    program_.steps.resize((offset + length) / sizeof(u64));
    std::memcpy(bytes(offset), &step, sizeof(step));
    for (u32 i = 0; i < operands.size(); ++i) patch(offset, i, operands[i]);
    return offset;
  }

  void use_rounding(ir::Rounding wanted) {
    if (std::exchange(rounding_, wanted) != wanted)
      append(control::set_rounding, static_cast<u32>(wanted), {});
  }

  /// Consecutive instructions with one guard share a pair of steps that narrow and widen the lanes.
  void use_guard(const std::optional<ir::Guard>& wanted) {
    if (guard_ == wanted) return;
    use_rounding(ir::Rounding::nearest_even);
    if (guard_) {
      append(control::widen, 0, {});
      patch(guard_step_, 2, size() - guard_step_);
    }
    guard_ = wanted;
    if (wanted) guard_step_ = append(control::narrow, 0, {mask_of(*wanted), flip_of(*wanted), 0});
  }

  /// Returns to the state that holds at every label.
  void settle() {
    use_guard(std::nullopt);
    use_rounding(ir::Rounding::nearest_even);
  }

  u32 mask_of(const ir::Guard& guard) { return allocator_.offset(guard.mask, Operand::Kind::mask); }
  static u32 flip_of(const ir::Guard& guard) { return guard.negated ? ~u32{0} : 0; }

  void place(u32 label) {
    settle();
    const bool fallen_into = index_ > prologue_ && kernel_.code[index_ - 1].falls_through();
    if (fallen_into && kernel_.control == ir::Control::independent) append(control::join, 0, {});
    labels_[label] = {.placed = true, .offset = size(), .instruction = index_, .work = work_};
  }

  /// What taking this branch backwards counts against the wave's turn.
  u32 branch_cost(const Instruction& branch) {
    control::Cost cost{};
    for (const Operand input : branch.inputs) {
      if (input.kind != Operand::Kind::label || !labels_[input.value].placed) continue;
      const Label& label = labels_[input.value];
      cost.steps = branch.is(ir::op::call) ? control::Cost::of_call
                                           : std::min(work_ - label.work, control::Cost::most);
      cost.polls |= last_poll_ > label.instruction && !branch.is(ir::op::call);
      program_.has_loops = true;
    }
    return std::bit_cast<u32>(cost);
  }

  u32 immediate(const Instruction& instruction) {
    if (instruction.op->has(ir::trait::branches)) return branch_cost(instruction);
    if (instruction.space == ir::Space::global || instruction.space == ir::Space::generic)
      return program_.windows++;
    return instruction.variant != 0 ? instruction.variant : std::bit_cast<u32>(instruction.mode);
  }

  u32 input(const Instruction& instruction, u32 position) {
    const Operand operand = instruction.inputs[position];
    const char letter = operand_letter(instruction.op->inputs, instruction.type, position);
    if (letter == 'l') references_.push_back({size(), position, operand.value});
    if (letter == 'l' || letter == 'k') return operand.value;
    if (letter == 's' || instruction.is_scalar())
      return allocator_.offset(operand, Operand::Kind::scalar);
    return allocator_.offset(operand, letter == 'm' ? Operand::Kind::mask : Operand::Kind::lane);
  }

  /// Appends a step for each observer that wants this moment of the instruction, and lists them.
  std::vector<u32> call_watchers(bool Interest::* moment) {
    std::vector<u32> calls;
    const bool gathers = std::ranges::any_of(
        interests_, [&](const std::vector<Interest>& each) { return each[index_].whole_wave; });
    const Handler before = gathers ? observe::before_whole_wave : observe::before;
    for (u32 number = 0; number < interests_.size() && index_ >= prologue_; ++number) {
      if (!(interests_[number][index_].*moment)) continue;
      use_rounding(ir::Rounding::nearest_even);
      calls.push_back(append(moment == &Interest::after ? observe::after : before, 0, {number, 0}));
    }
    return calls;
  }

  /// Completes the calls before an instruction's step, and appends those after it.
  void show(u32 step, const std::vector<u32>& calls_before) {
    program_.offsets[index_] = step;
    for (const u32 call : calls_before) patch(call, 1, step - call);
    for (const u32 call : call_watchers(&Interest::after)) patch(call, 1, step - call);
  }

  void encode(const Instruction& instruction) {
    work_ += weight(instruction);
    if (instruction.op->has(ir::trait::polls)) last_poll_ = index_;
    if (instruction.is(ir::op::poll)) return;
    if (instruction.is(ir::op::label)) return place(instruction.inputs[0].value);
    const bool is_jump = instruction.is(ir::op::jump);
    use_guard(is_jump ? std::nullopt : instruction.guard);
    const std::vector<u32> calls = call_watchers(&Interest::before);
    use_rounding(instruction.op->has(ir::trait::rounds) ? instruction.mode.rounding
                                                        : ir::Rounding::nearest_even);

    operands_.clear();
    for (u32 i = 0; i < instruction.inputs.size(); ++i) operands_.push_back(input(instruction, i));
    if (is_jump && instruction.guard) {
      operands_.insert(operands_.end(), {mask_of(*instruction.guard), flip_of(*instruction.guard)});
    }
    for (const Operand result : instruction.results)
      operands_.push_back(allocator_.offset(result, result.kind));
    const u32 step = append(registry_.select(instruction, kernel_.control), immediate(instruction),
                            operands_, instruction.results.size());
    if (!interests_.empty()) show(step, calls);

    // The next instruction must test a guard afresh if this one may have changed it.
    const auto changes_masks = [](Operand result) { return result.kind != Operand::Kind::lane; };
    if (std::ranges::any_of(instruction.results, changes_masks)) use_guard(std::nullopt);
  }

  Program& program_;
  const ir::Kernel& kernel_;
  const Registry& registry_;
  RegisterAllocator allocator_;
  std::vector<Label> labels_;
  std::vector<Reference> references_;
  std::vector<u32> operands_;
  std::vector<std::vector<Interest>> interests_;  ///< By observer, then by instruction.
  std::size_t prologue_;
  u64 work_ = 0;  ///< The weight of the instructions so far.
  u32 index_ = 0, last_poll_ = 0, guard_step_ = 0;
  std::optional<ir::Guard> guard_;
  ir::Rounding rounding_ = ir::Rounding::nearest_even;
};

}  // namespace

u32 weight(const ir::Instruction& instruction) {
  if (instruction.detail) return 64;  // Matrix products and bulk copies.
  return instruction.op->has(ir::trait::suspends) ? 4 : 1;
}

Program::Program(ir::Kernel source, numerics::VectorLevel level)
    : Program(std::move(source), level, {}) {}

Program::~Program() = default;

Program::Program(ir::Kernel source, numerics::VectorLevel level,
                 std::vector<std::unique_ptr<Observer>> observers)
    : kernel(std::move(source)), observers(std::move(observers)) {
  if (!kernel.unsupported.empty()) throw Error(ErrorKind::unsupported, kernel.unsupported.front());
  const std::size_t prologue = prepare(kernel, this->observers);
  Encoder(*this, prologue, level).run();
}

}  // namespace lanewise::executive
