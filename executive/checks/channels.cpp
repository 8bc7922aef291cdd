// When a wave's asynchronous operations count as finished: never before a wait says so.
#include <algorithm>
#include <ranges>

#include "executive/checks/happens_before.h"

namespace lanewise::executive::checks {
namespace {

using Queue = Counters::Queue;

/// A wait can leave no more groups than this unfinished.
constexpr std::size_t most_groups = 4096;

std::size_t list_of(Channel channel) { return channel == Channel::copies ? 0 : 1; }

}  // namespace

void HappensBefore::set_finished(State& wave, Channel channel, u32 time) {
  u32& finished = wave.finished[static_cast<u8>(channel)];
  finished = std::max(finished, time);
}

void HappensBefore::commit(const Frame& frame, Channel channel) {
  std::deque<Group>& groups = state_of(frame.wave).unfinished[list_of(channel)];
  if (groups.size() == most_groups) groups.pop_front();
  groups.push_back({tick(), frame.active});
}

/// Each lane has its own groups. Mostly all lanes have committed the same ones.
void HappensBefore::wait(const Frame& frame, Channel channel, u32 unfinished) {
  State& wave = state_of(frame.wave);
  std::deque<Group>& groups = wave.unfinished[list_of(channel)];
  for (u64 left = frame.active; left != 0;) {
    const u64 lane = left & -left;
    u64 alike = left;
    u32 younger = 0;
    for (const Group& group : std::views::reverse(groups)) {
      const bool has_lane = (group.mark & lane) != 0;
      alike &= has_lane ? group.mark : ~group.mark;
      if (!has_lane || younger++ < unfinished) continue;
      set_finished(wave, channel, group.time);
      if (channel == Channel::bulk_writes) set_finished(wave, Channel::bulk_reads, group.time);
      break;
    }
    left &= ~alike;
  }
  const Channel last = channel == Channel::bulk_reads ? Channel::bulk_writes : channel;
  while (!groups.empty() && groups.front().time <= wave.finished[static_cast<u8>(last)])
    groups.pop_front();
}

void HappensBefore::commit_products(const Frame& frame) {
  State& wave = state_of(frame.wave);
  wave.product_groups[frame.wave.product_groups % wave.product_groups.size()] = tick();
}

/// A product is that of a warpgroup, so one warp's wait is for the shares of all four.
void HappensBefore::wait_products(const Frame& frame) {
  const u64 committed = frame.wave.product_groups, unfinished = frame.constant(0);
  State& wave = state_of(frame.wave);
  wave.uninformed = 0;
  if (committed <= unfinished || unfinished >= wave.product_groups.size() / 2 ||
      !layout_.has(Channel::products)) {
    return;
  }
  const std::span waves = std::span(frame.wave.block.waves).subspan(frame.wave.index / 4 * 4);
  for (const Wave& each : waves.first(std::min<std::size_t>(waves.size(), 4))) {
    const State& other = state_of(each);
    if (each.product_groups < committed - unfinished) continue;
    const u32 time =
        other.product_groups[(committed - unfinished - 1) % other.product_groups.size()];
    u32& known = wave.known.times[layout_.actor_of(Channel::products, other.index)];
    known = std::max(known, time);
    if (&other == &wave) set_finished(wave, Channel::products, time);
  }
}

void HappensBefore::count(State& wave, Channel channel, const Counters& counters) {
  const u64 number = counters.issued(channel == Channel::copies ? Queue::memory : Queue::shared);
  wave.unfinished[list_of(channel)].push_back({tick(), number});
}

void HappensBefore::retire(State& wave, const Counters& counters) {
  for (const auto [channel, queue] :
       {std::pair(Channel::copies, Queue::memory), std::pair(Channel::lds, Queue::shared)}) {
    std::deque<Group>& groups = wave.unfinished[list_of(channel)];
    for (; !groups.empty() && counters.has_finished(queue, groups.front().mark); groups.pop_front())
      set_finished(wave, channel, groups.front().time);
  }
}

}  // namespace lanewise::executive::checks
