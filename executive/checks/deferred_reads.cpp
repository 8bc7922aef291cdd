// What barriers save: reads of shared memory that need not go to the shadow, and records that can
// go.
#include <algorithm>
#include <cstring>

#include "executive/checks/conflicts.h"

namespace lanewise::executive::checks {
namespace {

constexpr std::size_t most_deferred = 2048;

}  // namespace

bool Conflicts::is_settled(u32 page) {
  using Writes = SharedPage::Writes;
  Writes& writes = states_[page].writes;
  if (writes != Writes::unknown) return writes == Writes::settled;
  writes = Writes::open;
  const Page& shadow = shared_[page];
  for (const unsigned plane : {+Page::write, +Page::updates, Page::updates + 1}) {
    if (shadow.planes[plane] == nullptr) continue;
    for (const Record record : std::span(shadow.planes[plane], 1 << shadow.splits)) {
      if (record != 0 && !order_.covers(settled_, record)) return false;
    }
  }
  writes = Writes::settled;
  return true;
}

bool Conflicts::is_all_settled() {
  for (u32 page = 0; page < states_.size(); ++page) {
    if (!is_settled(page)) return false;
  }
  return !states_.empty();
}

bool Conflicts::defer(const Access& access) {
  const Patch& patch = access.patch;
  if (patch.memory != Memory::shared || states_.empty() ||
      layout_.actor(access.record) >= layout_.waves) {
    return false;
  }
  if (deferred_count_ == most_deferred) enter_deferred();
  const u32 last = (patch.address + patch.highest + patch.bytes - 1) / Page::bytes;
  for (u32 page = (patch.address + patch.lowest) / Page::bytes; page <= last; ++page) {
    if (!is_settled(page)) return false;
    states_[page].has_deferred_reads = true;
  }
  if (deferred_count_ == deferred_.size()) deferred_.emplace_back();
  deferred_[deferred_count_++] = {patch, access.record, &access.wave};
  return true;
}

void Conflicts::settle(const Clock& known) {
  using Writes = SharedPage::Writes;
  deferred_count_ = 0;
  // A write must stay until a proxy fence has covered it.
  const bool forgets = !layout_.has(Channel::proxy) && order_.has_drained();
  bool keeps_any = false;
  for (u32 page = 0; page < states_.size(); ++page) {
    SharedPage& state = states_[page];
    state.has_deferred_reads = false;
    if (!state.is_used) continue;
    if (forgets && !state.outlasts_barriers) {
      shared_[page].clear(arena_);
      state = {};
    } else if (state.writes != Writes::settled) {
      state.writes = Writes::unknown;
      keeps_any = true;
    }
  }
  if (keeps_any) settled_.times = known.times;
}

}  // namespace lanewise::executive::checks
