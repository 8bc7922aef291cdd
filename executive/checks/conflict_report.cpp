// Turns the conflicts of one instruction into findings.
#include <algorithm>

#include "executive/checks/conflicts.h"

namespace lanewise::executive::checks {
namespace {

const char* role_of(const Site& site) {
  const bool asynchronous = site.channel > Channel::lds;
  if (site.ordering.is_strong() && !site.ordering.signals)
    return site.writes ? "atomic write" : "atomic read";
  if (asynchronous) return site.writes ? "asynchronous write" : "asynchronous read";
  return site.writes ? "write" : "read";
}

const char* awaited_by(Channel channel, bool lockstep) {
  switch (channel) {
    case Channel::lds:
      return "s_waitcnt lgkmcnt";
    case Channel::copies:
      return lockstep ? "s_waitcnt vmcnt" : "cp.async wait";
    case Channel::bulk_reads:
    case Channel::bulk_writes:
      return "cp.async.bulk wait";
    case Channel::products:
      return "wgmma or tcgen05 wait";
    case Channel::signalled:
      return "wait at its mbarrier";
    default:
      return "tcgen05.wait";
  }
}

std::string describe_race(const Party& first, const Party& second, const Site& earlier,
                          const Site& later, std::string_view bytes) {
  const char* who = "blocks";
  if (first.block == second.block) who = first.wave == second.wave ? "lanes of one wave" : "waves";
  const char* what = earlier.writes && later.writes ? "write" : "read and write";
  const bool narrow = earlier.ordering.is_strong() && later.ordering.is_strong();
  return fmt::format("two {} {} {} in no order{}", who, what, bytes,
                     narrow ? ", with atomics whose scope is too narrow" : "");
}

}  // namespace

void Conflicts::note(const Cell& cell, Record earlier, bool lacks_proxy_fence) {
  const Patch& patch = cell.access.patch;
  const u32 bytes = cell.bytes();
  const u64 address = cell.address;
  const Record later = cell.record;
  const auto lanes = [&](Record record) { return layout_.lanes(record, bytes); };
  u64 later_lanes = lanes(later);
  // The sweep leaves out lanes between two that have the same address.
  const bool stores = patch.writes && !layout_.site_of(later).ordering.is_strong();
  for (const unsigned lane : SetBits{stores ? 0 : patch.lanes})
    later_lanes |= u64{address - patch.address - patch.offsets[lane] < patch.bytes} << lane;
  const auto found = std::ranges::find(
      found_, layout_.site(earlier), [&](const Found& each) { return layout_.site(each.earlier); });
  if (found == found_.end()) {
    found_.push_back({earlier, later, lanes(earlier), later_lanes, patch.memory, address, bytes,
                      lacks_proxy_fence});
  } else if (layout_.distance(found->earlier, earlier) <= 1) {
    found->earlier_lanes |= lanes(earlier);
    found->later_lanes |= later_lanes;
    if (address == found->address + found->bytes) found->bytes += bytes;
  }
}

Party Conflicts::party_of(Record record, u64 lanes) const {
  const Launch& launch = cluster_.launch;
  const Site& site = layout_.site_of(record);
  u32 rank = layout_.index_of(record) / layout_.block_waves;
  u32 wave = layout_.index_of(record) % layout_.block_waves;
  if (site.channel == Channel::signalled) {
    rank = layout_.index_of(record) / Layout::mbarriers;
    wave = layout_.lane(record);
    lanes = low_bits(32);
  }
  return {role_of(site), site.origin,
          Cluster::block_position(launch, layout_.cluster(record), rank), wave,
          site.whole_warp ? low_bits(32) : lanes};
}

void Conflicts::report_found(const Frame& frame, Selection selection, Log& log) {
  for (const Found& found : std::exchange(found_, {})) {
    const Site &earlier = layout_.site_of(found.earlier), &later = layout_.site_of(found.later);
    // An access to LDS before a barrier lacks its wait. With no barrier, the wait is beside the
    // point.
    const bool in_flight =
        order_.is_in_flight(found.earlier) &&
        (earlier.channel != Channel::lds ||
         layout_.time(found.earlier) <
             order_.state_of(frame.wave).known.times[layout_.index_of(found.earlier)]);
    const bool waits = in_flight || found.lacks_proxy_fence;
    if (!(waits ? selection.wait : selection.race)) continue;
    const Party first = party_of(found.earlier, found.earlier_lanes);
    Party second = Party::of(
        frame, role_of(later),
        later.whole_warp || later.channel > Channel::copies ? frame.active : found.later_lanes);
    second.origin = later.origin;
    Finding* finding = log.note(waits ? "wait" : "race", first, second);
    if (finding == nullptr) continue;
    const std::string bytes = log.locate(*finding, found.memory, found.address, found.bytes);
    if (found.lacks_proxy_fence) {
      finding->problem =
          fmt::format("no fence.proxy.async lies between a write of {} and its use", bytes);
    } else if (in_flight) {
      finding->problem = fmt::format("a {} of {} comes before the {} for an earlier {}",
                                     later.writes ? "write" : "read", bytes,
                                     awaited_by(earlier.channel, lockstep_), first.role);
    } else {
      finding->problem = describe_race(first, second, earlier, later, bytes);
    }
  }
}

}  // namespace lanewise::executive::checks
