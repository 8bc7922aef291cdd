#include "executive/checks/visits.h"

#include <algorithm>

namespace lanewise::executive::checks {

void Visits::start() {
  last_.clear();
  ended_waves_ = 0;
}

void Visits::note(const Frame& frame, const Patch& patch, Record record) {
  const unsigned lane = std::countr_zero(patch.lanes);
  last_.insert_or_assign(
      {patch.address >> block_address_bits, layout_.actor(record)},
      Visit{Party::of(frame, patch.writes ? "write" : "read", frame.active),
            record + layout_.lane_bits(lane), patch.address + patch.offsets[lane], patch.bytes});
}

void Visits::leave(const Frame& frame) {
  if (frame.active != frame.wave.alive) return;
  ends_.insert_or_assign(frame.wave.block.rank, Party::of(frame, "end", frame.active));
  if (++ended_waves_ != layout_.waves) return;
  for (const auto& [key, visit] : last_) {
    const Event event{key.second, layout_.time(visit.record), u64{1} << layout_.lane(visit.record)};
    const auto knows = [&](const Wave& wave) { return order_.state_of(wave).known.covers(event); };
    if (order_.precedes_cluster_barrier(event.time) ||
        std::ranges::any_of(frame.wave.block.cluster.blocks[key.first]->waves, knows))
      continue;
    if (Finding* finding = log_.note("race", visit.party, ends_.at(key.first))) {
      finding->problem =
          fmt::format("a block may end before another block has accessed its {}",
                      log_.locate(*finding, Memory::shared, visit.address, visit.bytes));
    }
  }
}

}  // namespace lanewise::executive::checks
