#include "parser/amdgpu/flow.h"

#include <algorithm>

namespace lanewise::parser::amdgpu {
namespace {

constexpr u32 return_address = 30;  ///< The pair that the calling convention returns through.
constexpr u32 debug_trap = 3;

}  // namespace

Exits exits_of(const Decoded& instruction, u32 next, const KnownState& state) {
  const Opcode& row = *instruction.opcode;
  if (row.encoding > Encoding::sopp) return {};
  const std::string_view name = row.name;
  const bool jumps = name == "s_setpc_b64" || name == "s_swappc_b64";
  const bool stops = name.starts_with("s_endpgm") || name.starts_with("s_rfe") ||
                     (name == "s_trap" && instruction[Field::simm16] != debug_trap);
  Exits exits{.falls_through = !jumps && !stops && name != "s_branch" && name != "s_call_b64",
              .calls = name == "s_swappc_b64" || name == "s_call_b64" || name.ends_with("_fork")};
  if (!row.sources.empty() && row.sources.back().kind == OperandType::Kind::label) {
    exits.target = next + 4 * static_cast<s16>(instruction[Field::simm16]);
  }
  if (jumps || name == "s_cbranch_g_fork") {
    exits.target =
        state.address(instruction[jumps ? Field::src0 : Field::src1], KnownWord::Base::image);
    exits.computed = !exits.target;
  }
  exits.computed |= name == "s_cbranch_join";
  return exits;
}

Flow::Flow(const CodeObject& object, const Descriptor& descriptor, u64 budget)
    : object_(object), budget_(budget) {
  reach(descriptor.entry, KnownState(descriptor));
  while (!pending_.empty()) {
    while (!pending_.empty()) walk(pending_.extract(pending_.begin()).value());
    reach_computed_targets();
  }
  if (!computed_state_) computed_targets.clear();
  for (u32 end = 0; const auto& [address, reached] : instructions) {
    if (address < end) {
      fail(ErrorKind::invalid_image, "{}: a branch goes to the middle of an instruction",
           object.place(address));
    }
    end = address + reached.instruction.bytes();
  }
}

void Flow::reach(u32 address, const KnownState& state) {
  const auto [entry, fresh] = heads.try_emplace(address, state);
  if (!fresh && !entry->second.meet(state)) return;
  pending_.insert(address);
  // Code that used to run straight through here must now bring its state to the new head.
  const auto inside = instructions.find(address);
  if (fresh && inside != instructions.end()) pending_.insert(inside->second.head);
}

const Decoded& Flow::instruction_at(u32 address, u32 head) {
  auto found = instructions.find(address);
  if (found == instructions.end()) {
    if (instructions.size() >= budget_) {
      fail(ErrorKind::out_of_resources, "{}: a module's kernels can reach at most {} instructions",
           object_.name, most_instructions);
    }
    try {
      found = instructions.insert({address, {decode(object_.code_at(address), object_.chip), head}})
                  .first;
    } catch (const Error& error) {
      fail(error.kind(), "{}: {}", object_.place(address), error.what());
    }
  }
  found->second.head = head;
  return found->second.instruction;
}

void Flow::note_target(u64 address) {
  if (object_.code_at(address).empty()) return;
  if (computed_targets.insert(address).second) stale_targets_.push_back(address);
}

void Flow::reach_computed_targets() {
  if (!computed_state_) return;
  for (const u32 target : std::exchange(stale_targets_, {})) reach(target, *computed_state_);
}

void Flow::jump_computed(const Decoded& instruction, const KnownState& state) {
  if (!computed_state_) computed_state_ = state;
  if (computed_state_->meet(state))
    stale_targets_.assign(computed_targets.begin(), computed_targets.end());
  const bool returns =
      instruction.opcode->results.empty() && instruction[Field::src0] == return_address;
  if (returns || std::exchange(may_call_any, true)) return;
  for (const u64 function : object_.functions) note_target(function);
}

void Flow::walk(u32 head) {
  KnownState state = heads.at(head);
  for (u32 address = head; !object_.code_at(address).empty();) {
    const Decoded& instruction = instruction_at(address, head);
    const u32 next = address + instruction.bytes();
    const Exits exits = exits_of(instruction, next, state);
    state.step(instruction, next);
    if (instruction.opcode->name == "s_addc_u32" && instruction[Field::dst] != 0) {
      const auto made = state.address(instruction[Field::dst] - 1, KnownWord::Base::image);
      if (made) note_target(*made);
    }
    if (exits.target) {
      if (object_.code_at(*exits.target).empty()) {
        fail(ErrorKind::invalid_image, "{}: {} goes outside the code", object_.place(address),
             instruction.opcode->name);
      }
      reach(*exits.target, state);
      if (exits.calls && exits.falls_through) note_target(*exits.target);  // A fork's other path.
    }
    if (exits.calls) note_target(next);
    if (exits.computed) jump_computed(instruction, state);
    if (!exits.falls_through) return;
    if (heads.contains(next)) return reach(next, state);
    address = next;
  }
}

}  // namespace lanewise::parser::amdgpu
