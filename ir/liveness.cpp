#include "ir/liveness.h"

#include <algorithm>
#include <bit>
#include <queue>
#include <ranges>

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
  // Most variables are read only in the block that writes them, and need no more work.
  std::erase_if(events, [&](const Event& event) { return read_in[event.variable] == nothing; });
  return events;
}

/// Walks back from variables' reads to their writes. It takes 64 variables at a time, a bit for
/// each, and visits only the blocks where one of them is live.
class Walk {
 public:
  Walk(const std::vector<BasicBlock>& blocks, std::vector<LiveRange>& ranges)
      : blocks_(blocks), ranges_(ranges), marks_(blocks.size()) {}

  /// The events of one variable come together.
  void add(const Event& event) {
    if (variables_.empty() || variables_.back() != event.variable) {
      if (variables_.size() == 64) finish();
      variables_.push_back(event.variable);
    }
    const u64 bit = u64{1} << (variables_.size() - 1);
    touch(event.block).written |= event.reads ? 0 : bit;
    if (event.reads) enter(event.block, bit);
  }

  void finish() {
    while (!pending_.empty()) {
      const u32 block = pending_.top();
      pending_.pop();
      const u64 fresh = std::exchange(marks_[block].unpassed, 0);
      for (const u32 before : blocks_[block].predecessors) {
        touch(before).live_out |= fresh;
        enter(before, fresh & ~marks_[before].written);
      }
    }
    if (!marks_.empty())
      for_each_variable(marks_[0].live_in, [](LiveRange& range) { range.read_unset = true; });
    std::ranges::sort(touched_);
    cover_first(touched_);
    cover_first(std::views::reverse(touched_));
    for (const u32 block : touched_) marks_[block] = {};
    touched_.clear();
    variables_.clear();
  }

 private:
  struct Marks {
    u64 written = 0, live_in = 0, live_out = 0;
    u64 unpassed = 0;  ///< Of `live_in`, what the predecessors have yet to hear of.
    bool touched = false;
  };

  Marks& touch(u32 block) {
    if (!std::exchange(marks_[block].touched, true)) touched_.push_back(block);
    return marks_[block];
  }

  void enter(u32 block, u64 live) {
    Marks& marks = marks_[block];
    live &= ~marks.live_in;
    if (live != 0 && marks.unpassed == 0) pending_.push(block);
    marks.live_in |= live;
    marks.unpassed |= live;
  }

  template <class Visit>
  void for_each_variable(u64 bits, Visit visit) {
    for (; bits != 0; bits &= bits - 1) visit(ranges_[variables_[std::countr_zero(bits)]]);
  }

  /// Covers, for each variable, the first of these blocks where it is live.
  template <class Blocks>
  void cover_first(const Blocks& order) {
    u64 left = ~u64{0};
    for (const u32 block : order) {
      const Marks& marks = marks_[block];
      for_each_variable(marks.live_in & left,
                        [&](LiveRange& range) { cover(range, blocks_[block].begin); });
      for_each_variable(marks.live_out & left,
                        [&](LiveRange& range) { cover(range, blocks_[block].end - 1); });
      left &= ~(marks.live_in | marks.live_out);
    }
  }

  const std::vector<BasicBlock>& blocks_;
  std::vector<LiveRange>& ranges_;
  std::vector<Marks> marks_;
  std::vector<u32> variables_, touched_;
  std::priority_queue<u32> pending_;  ///< The last block goes first, so that walks meet.
};

}  // namespace

std::vector<LiveRange> live_ranges(std::span<const Instruction> code,
                                   std::span<const Register> registers) {
  const std::vector<BasicBlock> blocks = basic_blocks(code);
  std::vector<LiveRange> ranges(registers.size());
  std::vector<Event> events = scan(code, registers, blocks, ranges);
  std::ranges::sort(events, {}, &Event::variable);
  Walk walk(blocks, ranges);
  for (const Event& event : events) walk.add(event);
  walk.finish();
  return ranges;
}

}  // namespace lanewise::ir
