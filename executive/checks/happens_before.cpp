// The order between two accesses, and what atomics and fences add to it.
#include "executive/checks/happens_before.h"

#include <algorithm>
#include <boost/container/static_vector.hpp>

namespace lanewise::executive::checks {
namespace {

using Scope = ir::Ordering::Scope;
using Fence = ir::Ordering::Fence;

constexpr unsigned address_hash_bits = 10;

/// Leaves out each lane whose address is that of the lane before it.
boost::container::static_vector<u64, 64> addresses_of(const Patch& patch) {
  boost::container::static_vector<u64, 64> addresses;
  for (const unsigned lane : SetBits{patch.lanes}) {
    const u64 address = patch.address + patch.offsets[lane];
    if (addresses.empty() || addresses.back() != address) addresses.push_back(address);
  }
  return addresses;
}

}  // namespace

HappensBefore::HappensBefore(const Layout& layout, Releases& releases, const Cluster& cluster)
    : layout_(layout),
      releases_(releases),
      lockstep_(cluster.launch.program.kernel.control == ir::Control::lockstep),
      relaxed_suffices_(lockstep_ && (cluster.launch.grid_workspace != 0 ||
                                      cluster.launch.program.kernel.services)),
      states_(layout.waves),
      gates_(cluster.blocks.size() * Block::barrier_count),
      signalling_(cluster.blocks.size()) {}

void HappensBefore::start(u64 rank) {
  const auto clear = [](View& view) {
    view.known.clear();
    view.flushed.clear();
    view.seen.clear();
  };
  cluster_ = rank & layout_.cluster_mask;
  now_ = 1;
  cluster_met_ = 0;
  for (u32 index = 0; State& wave : states_) {
    clear(wave);
    wave.known.times.resize(layout_.actors);
    wave.index = index++;
    wave.finished = {};
    for (std::deque<Group>& groups : wave.unfinished) groups.clear();
    wave.fenced.clear();
    wave.observed.clear();
    wave.published = nullptr;
    wave.met.clear();
    wave.meeting = wave.unjoined = wave.uninformed = 0;
    if (!wave.acquired.empty()) wave.acquired.clear();
  }
  std::ranges::for_each(gates_, clear);
  clear(cluster_gate_);
  if (!mbarriers_.empty()) mbarriers_.clear();
  std::ranges::fill(signalling_, 0);
  for (Clock* clock : in_use_) clock->clear();
  in_use_.clear();
}

bool HappensBefore::precedes_from_afar(Record earlier, Record later, State& wave,
                                       const Event& event) {
  // A load that passes the processor's cache by needs no fence to empty it.
  const ir::Ordering& ordering = layout_.site_of(later).ordering;
  const bool fresh = (ordering.is_strong() || ordering.uncached) && !wave.seen.empty();
  if (wave.known.releases.empty() && !fresh) return false;
  const u32 cluster = layout_.cluster(earlier);
  Releases::Snapshot& last = wave.acquired[cluster];
  if (last && last->covers(event)) return true;
  Releases::Snapshot found = releases_.covering(wave.known.releases, cluster, event);
  if (!found) return fresh && releases_.covering(wave.seen, cluster, event) != nullptr;
  last = std::move(found);
  return true;
}

bool HappensBefore::precedes_otherwise(Record earlier, Record later, State& wave, u32 bytes) {
  const u32 time = layout_.time(earlier);
  const Event event{layout_.actor(earlier), time, layout_.lanes(earlier, bytes)};
  if (!is_here(earlier)) return precedes_from_afar(earlier, later, wave, event);
  if (wave.known.covers(event)) return true;
  const Site &first = layout_.site_of(earlier), &second = layout_.site_of(later);
  if (first.channel == Channel::signalled) return false;
  const u32 index = layout_.index_of(earlier);
  // CUTLASS relies on both: a relaxed barrier for the cluster publishes new mbarriers, and tensor
  // memory is freed with no wait for its last loads.
  if (first.makes_mbarrier && precedes_cluster_barrier(time)) return true;
  if (first.channel == Channel::tensor_loads && second.channel == Channel::plain)
    return wave.known.covers({index, time, event.lanes});
  // The products of tcgen05 run in the order in which they were started, whoever started them.
  if (first.channel == Channel::products && second.channel == first.channel) {
    return index == wave.index ||
           (layout_.sites.has_tensor_memory && wave.known.covers({index, time, event.lanes}));
  }
  // Tuned kernels leave a read of LDS unfinished at a barrier, as it beats any load into LDS.
  if (first.channel == Channel::lds && !first.writes && second.channel == Channel::copies &&
      wave.known.covers({index, time, event.lanes}))
    return true;
  if (index != wave.index) return false;
  const bool done = time < wave.finished[static_cast<u8>(first.channel)];
  if (lockstep_) return first.channel != Channel::copies || second.channel == first.channel || done;
  // A load's result orders what uses it.
  if (first.channel == Channel::tensor_loads && second.channel != Channel::products) return true;
  if (first.channel != Channel::plain && !done) return false;
  if (!second.has_lanes()) return true;
  const auto lanes_in_order = [&](u32 byte) {
    const u32 a = layout_.lane(earlier) + (byte >> first.lane_shift);
    const u32 b = layout_.lane(later) + (byte >> second.lane_shift);
    return a == b || (!wave.met.empty() && time < wave.met[b * 32 + a]);
  };
  return lanes_in_order(0) && lanes_in_order(bytes - 1);
}

bool HappensBefore::is_proxied(Record write, const State& wave) const {
  return layout_.time(write) <
         wave.known.times[layout_.actor_of(Channel::proxy, layout_.index_of(write))];
}

bool HappensBefore::is_in_flight(Record record) const {
  const Channel channel = layout_.site_of(record).channel;
  if (channel == Channel::plain || !is_here(record)) return false;
  if (channel == Channel::signalled) return true;
  return layout_.time(record) >=
         states_[layout_.index_of(record)].finished[static_cast<u8>(channel)];
}

bool HappensBefore::has_drained() const {
  return std::ranges::all_of(states_, [](const State& wave) { return wave.unfinished[1].empty(); });
}

Clock& HappensBefore::learning(const Frame& frame) {
  State& wave = state_of(frame.wave);
  const u32 others = lockstep_ ? 0 : frame.wave.alive & ~frame.active;
  if (wave.uninformed == 0 && others != 0) wave.common = wave.known;
  wave.uninformed = wave.uninformed == 0 ? others : wave.uninformed & others;
  return wave.known;
}

void HappensBefore::deposit(Clock& clock, const State& wave, u64 lanes) {
  clock.join(wave.known);
  if ((wave.unjoined & ~lanes) == 0 || !wave.met.empty()) {
    clock.times[wave.index] = tick();
  } else {
    clock.add(wave.index, {tick(), static_cast<u32>(lanes)});
  }
  add_finished(clock, wave);
}

void HappensBefore::add_finished(Clock& clock, const State& wave) const {
  if (layout_.actors == layout_.waves) return;
  for (u8 channel = 1; channel < static_cast<u8>(Channel::proxy); ++channel) {
    if (wave.finished[channel] == 0 || !layout_.has(Channel{channel})) continue;
    u32& time = clock.times[layout_.actor_of(Channel{channel}, wave.index)];
    time = std::max(time, wave.finished[channel]);
  }
}

void HappensBefore::fence(const Frame& frame, const ir::Ordering& ordering) {
  State& wave = state_of(frame.wave);
  if (ordering.fence == Fence::tensor_loads || ordering.fence == Fence::tensor_stores) {
    const bool loads = ordering.fence == Fence::tensor_loads;
    set_finished(wave, loads ? Channel::tensor_loads : Channel::tensor_stores, tick());
    join_lanes(wave);
  }
  if (ordering.fence == Fence::async_proxy && layout_.has(Channel::proxy)) {
    u32* proxied = &wave.known.times[layout_.actor_of(Channel::proxy, 0)];
    for (u32 other = 0; other < layout_.waves; ++other)
      proxied[other] = std::max(proxied[other], wave.known.times[other]);
    for (u32 other = 0; const Clock::Part& part : wave.known.parts) {
      proxied[other] = std::max(proxied[other], part.time);
      ++other;
    }
    proxied[wave.index] = tick();
  }
  if (ordering.fence != Fence::memory) return;
  const bool device = ordering.scope == Scope::device;
  if (ordering.acquires()) {
    learning(frame).join(wave.observed);
    if (device) unite(wave.known.releases, wave.seen);
    releases_.condense(wave.known.releases);
  }
  if (!ordering.releases()) return;
  deposit(wave.fenced, wave, frame.active);
  if (device) wave.flushed.join(wave.fenced);
}

Clock& HappensBefore::clock_at(u64 address) {
  released_.resize(1 << address_hash_bits);
  return released_[address * 0x9e37'79b9'7f4a'7c15 >> (64 - address_hash_bits)];
}

/// On AMD a release or an acquire within the block takes no instruction but a wait.
void HappensBefore::release(const Frame& frame, const Site& site, const Patch& patch) {
  State& wave = state_of(frame.wave);
  const bool releases = site.ordering.releases() || relaxed_suffices_;
  if (!releases && !lockstep_ && wave.fenced.times.empty() && wave.flushed.times.empty()) return;
  Clock& near = scratch_;
  near = wave.fenced;
  near.join(wave.flushed);
  if (releases || lockstep_) deposit(near, wave, frame.active);
  // LDS serves a wave's writes in order.
  if (site.channel == Channel::lds) near.times[layout_.actor_of(site.channel, wave.index)] = now_;
  const Clock& far = releases ? near : wave.flushed;
  const bool leaves =
      patch.memory == Memory::global && site.ordering.scope == Scope::device && !far.times.empty();
  if (leaves && (!wave.published || *wave.published != far))
    wave.published = std::make_shared<const Clock>(far);
  const auto addresses = addresses_of(patch);
  for (const u64 address : addresses) {
    Clock& clock = clock_at(address);
    if (clock.times.empty()) in_use_.push_back(&clock);
    clock.join(near);
  }
  if (leaves) releases_.publish({addresses.data(), addresses.size()}, cluster_, wave.published);
}

void HappensBefore::acquire(const Frame& frame, const Site& site, const Patch& patch) {
  State& wave = state_of(frame.wave);
  const bool acquires = site.ordering.acquires() || relaxed_suffices_;
  Clock& near = acquires || lockstep_ ? learning(frame) : wave.observed;
  const bool far = patch.memory == Memory::global && site.ordering.scope == Scope::device;
  const auto addresses = addresses_of(patch);
  if (!in_use_.empty()) {
    for (const u64 address : addresses) near.join(clock_at(address));
  }
  if (!far) return;
  ReleaseSet& set = acquires ? wave.known.releases : wave.seen;
  releases_.observe({addresses.data(), addresses.size()}, set);
  releases_.condense(set);
}

}  // namespace lanewise::executive::checks
