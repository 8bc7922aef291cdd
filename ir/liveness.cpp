#include "ir/liveness.h"

#include <algorithm>

#include "ir/flow.h"

namespace lanewise::ir {
namespace {

constexpr u32 nothing = std::numeric_limits<u32>::max();

/// A block that overwrites a variable, or that reads it before doing so.
struct Event {
  u32 variable;
  u32 block;
  bool reads;
};

void cover(LiveRange& range, u32 position) {
  range.first = std::min(range.first, position);
  range.last = std::max(range.last, position);
}

/// Covers each place where a register is named, and returns the events of the variables.
std::vector<Event> scan(std::span<const Instruction> code, std::span<const Register> registers,
                        const std::vector<BasicBlock>& blocks, std::vector<LiveRange>& ranges) {
  std::vector<Event> events;
  std::vector<u32> written_in(registers.size(), nothing), read_in(registers.size(), nothing);
  for (u32 block = 0; block < blocks.size(); ++block) {
    const auto note = [&](u32 number, std::vector<u32>& seen_in, bool reads) {
      if (registers[number].life != Register::Life::variable) return;
      if (written_in[number] == block || seen_in[number] == block) return;
      seen_in[number] = block;
      events.push_back({number, block, reads});
    };
    for (u32 i = blocks[block].begin; i < blocks[block].end; ++i) {
      for_each_read(code[i], [&](Operand read) {
        cover(ranges[read.value], i);
        note(read.value, read_in, true);
      });
      for (const Operand result : code[i].results) {
        cover(ranges[result.value], i);
        if (!code[i].guard) note(result.value, written_in, false);
      }
    }
  }
  return events;
}

}  // namespace

std::vector<LiveRange> live_ranges(std::span<const Instruction> code,
                                   std::span<const Register> registers) {
  const std::vector<BasicBlock> blocks = basic_blocks(code);
  std::vector<LiveRange> ranges(registers.size());
  std::vector<Event> events = scan(code, registers, blocks, ranges);

  // Walk back from each variable's reads to its writes. The marks hold the variable's number, so
  // they need no clearing, and the cost is the size of the answer.
  std::ranges::sort(events, {}, &Event::variable);
  std::vector<u32> writes(blocks.size(), nothing), live_in(blocks.size(), nothing), pending;
  for (auto event = events.begin(); event != events.end();) {
    const u32 variable = event->variable;
    for (; event != events.end() && event->variable == variable; ++event) {
      (event->reads ? live_in : writes)[event->block] = variable;
      if (event->reads) pending.push_back(event->block);
    }
    LiveRange& range = ranges[variable];
    while (!pending.empty()) {
      const u32 block = pending.back();
      pending.pop_back();
      cover(range, blocks[block].begin);
      range.read_unset |= block == 0;
      for (const u32 before : blocks[block].predecessors) {
        cover(range, blocks[before].end - 1);
        if (writes[before] == variable || live_in[before] == variable) continue;
        live_in[before] = variable;
        pending.push_back(before);
      }
    }
  }
  return ranges;
}

}  // namespace lanewise::ir
