#include "executive/checks/memory_check.h"

#include <cstring>

#include "executive/checks/quiet_spans.h"
#include "executive/interpreter/mbarrier.h"
#include "ir/async.h"
#include "ir/ops/async.inc"
#include "ir/ops/cluster.inc"
#include "ir/ops/control.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/system.inc"
#include "ir/ops/tensor_memory.inc"
#include "ir/ops/warp_matrix.inc"
#include "ir/ops/wave.inc"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using Role = MemoryPlan::Role;

Role role_of(const ir::Kernel& kernel, const ir::Instruction& each) {
  const ir::Ordering& ordering = kernel.origins[each.origin].ordering;
  if (each.is(op::mbarrier_test)) return Role::mbarrier_test;
  if (Shape::of(each).kind != Shape::Kind::none)
    return each.space == ir::Space::local ? Role::none : Role::access;
  if (each.is(op::gather_lanes) || each.is(op::shuffle) || each.is(op::ballot) ||
      each.is(op::match) || each.is(op::reduce)) {
    return Role::collective;
  }
  if (each.is(op::mma) || each.is(op::mma_quads) || each.is(op::tmem_load) ||
      each.is(op::tmem_store))
    return Role::whole_warp;
  if (each.is(op::cluster_wait)) return Role::cluster_wait;
  if (each.is(op::mark) && each.inputs.empty() && ordering.fence != ir::Ordering::Fence::none)
    return Role::fence;
  if (each.is(op::async_commit)) return Role::commit;
  if (each.is(op::async_wait)) return Role::wait;
  if (each.is(op::commit_products)) return Role::commit_products;
  if (each.is(op::wait_products)) return Role::wait_products;
  if (each.is(op::exit) && kernel.ranked_shared) return Role::exit;
  return each.is(op::heap_allocate) ? Role::allocate : Role::none;
}

Channel channel_of_group(const Frame& frame) {
  static constexpr std::array channels{Channel::copies, Channel::bulk_writes, Channel::bulk_reads};
  return channels.at(frame.source().variant);
}

/// Row r of a matrix is the words of four lanes, or if it is transposed a half of eight lanes'.
void gather_rows(const Frame& frame, unsigned rows, u16* data) {
  const bool transposed = frame.source().variant != 0;
  for (unsigned row = 0; row < rows; ++row) {
    const u32* words = frame.words(after_address + row / 8);
    for (unsigned column = 0; column < 8; ++column) {
      const unsigned at = transposed ? column * 8 + row % 8 : row % 8 * 8 + column;
      data[row * 8 + column] = words[at / 2] >> at % 2 * 16;
    }
  }
}

}  // namespace

MemoryPlan::MemoryPlan(const ir::Kernel& kernel, bool late_reads, std::vector<Interest>& interests)
    : sites(kernel, late_reads),
      provenance(kernel),
      passed_reads(kernel, sites),
      quiet_after(find_quiet_spans(kernel, sites)) {
  roles.reserve(kernel.code.size());
  for (u32 at = 0; at < kernel.code.size(); ++at) {
    const Role role = roles.emplace_back(role_of(kernel, kernel.code[at]));
    const Site& site = sites.list[sites.of(at, false)];
    const bool acquires = role == Role::access && sites.listens && site.ordering.is_strong() &&
                          !site.ordering.signals && !kernel.code[at].results.empty();
    Interest& interest = interests[at];
    interest.before |=
        role != Role::none && role != Role::cluster_wait && role != Role::wait_products;
    const bool touches =
        sites.first[at] != 0 && Shape::of(kernel.code[at]).kind == Shape::Kind::none;
    interest.after |= acquires || touches || role == Role::mbarrier_test ||
                      role == Role::collective || role == Role::cluster_wait ||
                      role == Role::wait_products || role == Role::allocate;
    interest.whole_wave |= role == Role::whole_warp || role == Role::commit_products ||
                           Shape::of(kernel.code[at]).rows != 0;
  }
}

MemoryCheck::MemoryCheck(const MemoryPlan& plan, LaunchMemory& shared, const Cluster& cluster,
                         Selection selection, Log& log)
    : order(shared.layout, shared.releases, cluster),
      plan_(plan),
      shared_(shared),
      selection_(selection),
      log_(log),
      conflicts_(shared.layout, order, shared.pages, cluster),
      visits_(shared.layout, order, log) {}

void MemoryCheck::start(u64 rank) {
  order.start(rank);
  conflicts_.start();
  visits_.start();
  unsignalled_.clear();
  for (HeldRead& read : held_reads_) read.patch.lanes = 0;
  quiet_ = false;
  next_quiet_ = true;
}

bool MemoryCheck::is_followed(const Patch& patch) {
  if (patch.memory != Memory::global) return patch.memory != Memory::local;
  if (patch.writes) shared_.targets.note_write(patch.address + patch.lowest);
  return shared_.targets.holds(patch.address + patch.lowest);
}

const std::byte* MemoryCheck::data_of(const Frame& frame, const Patch& patch) {
  const ir::Instruction& source = frame.source();
  auto* bytes = reinterpret_cast<std::byte*>(data_.data());
  const u32 size = patch.bytes, lanes = frame.wave.lanes;
  if (source.is(op::store_matrix) && source.variant <= 1) {
    gather_rows(frame, std::bit_width(patch.lanes), reinterpret_cast<u16*>(bytes));
  } else if (source.is(op::async_copy)) {
    constexpr unsigned read_size = 6;
    std::memset(bytes, 0, std::size_t{size} * lanes);
    for (const unsigned lane : SetBits{patch.lanes}) {
      const u32 read = frame.words(read_size)[lane];
      if (read > size) return nullptr;
      const u64 address = frame.pair(0, lane) + static_cast<s32>(frame.constant(2));
      if (read != 0 && read != size)
        locate(frame, lane, {ir::Space::global, address, read, size, false});
      if (read != 0) std::memcpy(bytes + std::size_t{lane} * size, host_pointer(address), read);
    }
  } else if (source.is(op::mbarrier_init)) {
    for (const unsigned lane : SetBits{patch.lanes}) {
      const u32 arrivals = frame.words(after_address)[lane];
      const u64 word = Mbarrier{.expected = arrivals, .pending = arrivals}.packed();
      std::memcpy(bytes + lane * sizeof(word), &word, sizeof(word));
      order.reset_mbarrier(patch.host + patch.offsets[lane]);
    }
  } else if (!source.is(op::store) || size * lanes > sizeof(data_)) {
    return nullptr;
  } else if (size == sizeof(u32)) {
    return reinterpret_cast<const std::byte*>(frame.words(after_address));
  } else if (size > sizeof(u32)) {
    for (unsigned word = 0; word < size / 4; ++word) {
      const u32* words = frame.words(after_address + word);
      for (unsigned lane = 0; lane < lanes; ++lane) data_[lane * (size / 4) + word] = words[lane];
    }
  } else if (size == sizeof(u16)) {
    std::copy_n(frame.words(after_address), lanes, reinterpret_cast<u16*>(bytes));
  } else {
    std::copy_n(frame.words(after_address), lanes, reinterpret_cast<u8*>(bytes));
  }
  return bytes;
}

/// Lanes that took no part in their warp's last acquires go by what they knew before.
void MemoryCheck::check(const Frame& frame, const Conflicts::Access& access) {
  HappensBefore::State& wave = access.wave;
  const Site& site = shared_.layout.site_of(access.record);
  if (frame.wave.lockstep || site.channel != Channel::plain || site.ordering.signals)
    return conflicts_.check(access);
  if (access.patch.memory == Memory::shared &&
      access.patch.address >> block_address_bits != frame.wave.block.rank && selection_.race)
    visits_.note(frame, access.patch, access.record);
  wave.unjoined |= frame.active;
  if ((access.patch.lanes & wave.uninformed) == 0) return conflicts_.check(access);
  Patch part = access.patch;
  for (const u32 lanes : {~wave.uninformed, wave.uninformed}) {
    part.lanes = access.patch.lanes & lanes;
    conflicts_.check({part, access.record, wave, access.data, 0, true});
    std::swap(wave.known, wave.common);
  }
}

bool MemoryCheck::hold_read(const Frame& frame, const Conflicts::Access& access) {
  const u32 number = plan_.passed_reads.numbers[frame.step->instruction];
  if (number == PassedReads::none || access.is_part) return false;
  held_reads_.resize(std::size_t{shared_.layout.waves} * plan_.passed_reads.count);
  HeldRead& read = held_read(access.wave, number);
  // Other lanes may be on their way from this load to a store.
  if (!frame.wave.lockstep && (read.patch.lanes & frame.wave.alive & ~frame.active) != 0)
    return false;
  read = {access.patch, access.record};
  return true;
}

void MemoryCheck::check_held_reads(const Frame& frame, HappensBefore::State& wave) {
  for (const u32 number : plan_.passed_reads.taken[frame.step->instruction]) {
    HeldRead& read = held_read(wave, number);
    const u64 lanes = shared_.layout.site_of(read.record).is_scalar ? 1 : frame.active;
    const u64 rest = read.patch.lanes & ~lanes;
    read.patch.lanes &= lanes;
    if (read.patch.lanes != 0) check(frame, {read.patch, read.record, wave});
    read.patch.lanes = rest;
  }
  conflicts_.report(frame, selection_, log_);
}

void MemoryCheck::access(const Frame& frame, Footprint& footprint, const Counters* counters) {
  const u32 at = frame.step->instruction;
  const Site& reading = plan_.sites.list[plan_.sites.of(at, false)];
  HappensBefore::State& wave = order.state_of(frame.wave);
  const bool joins = reading.whole_warp && frame.active == frame.wave.alive;
  if (joins) order.join_lanes(wave);
  if (joins && quiet_ && reading.only_reads_shared) return;
  if (!held_reads_.empty() && frame.active != 0) check_held_reads(frame, wave);
  for (const Patch& patch : footprint.patches(frame)) {
    if (!is_followed(patch)) continue;
    const u32 number = plan_.sites.of(at, patch.writes);
    const Site& site = plan_.sites.list[number];
    const bool strong = site.ordering.is_strong();
    const Conflicts::Access access{
        patch, order.record(shared_.layout.actor_of(site.channel, wave.index), number),
        wave,  patch.writes && !strong ? data_of(frame, patch) : nullptr,
        0,     footprint.as_before().size() > 1};
    if (!hold_read(frame, access)) check(frame, access);
    if (counters != nullptr && site.channel != Channel::plain)
      order.count(wave, site.channel, *counters);
    if (!patch.writes) continue;
    const bool sets_flag =
        plan_.sites.has_polls && site.channel == Channel::lds && patch.bytes <= sizeof(u64);
    if (plan_.sites.listens && ((strong && !site.ordering.signals) || sets_flag))
      order.release(frame, site, patch);
  }
  if (joins) order.join_lanes(wave);
  conflicts_.report(frame, selection_, log_);
}

void MemoryCheck::before(const Frame& frame, Footprint& footprint, const Counters* counters) {
  switch (plan_.roles[frame.step->instruction]) {
    case Role::access:
    case Role::mbarrier_test:
      return access(frame, footprint, counters);
    case Role::collective:
      return order.enter_collective(frame);
    case Role::whole_warp:
      return order.join_lanes(order.state_of(frame.wave));
    case Role::fence:
      return order.fence(frame,
                         frame.wave.launch.program.kernel.origins[frame.source().origin].ordering);
    case Role::exit:
      return visits_.leave(frame);
    case Role::commit:
      return order.commit(frame, channel_of_group(frame));
    case Role::wait:
      return order.wait(frame, channel_of_group(frame), frame.constant(0));
    case Role::commit_products:
      return order.commit_products(frame);
    case Role::allocate:
      for (const unsigned lane : frame.lanes()) allocated_bytes_[lane] = frame.pair(0, lane);
      return;
    default:
      return;
  }
}

void MemoryCheck::after(const Frame& frame, Footprint& footprint) {
  const u32 at = frame.step->instruction;
  switch (plan_.roles[at]) {
    case Role::access:
      for (const Patch& patch : footprint.as_before())
        order.acquire(frame, plan_.sites.list[plan_.sites.of(at, false)], patch);
      return;
    case Role::mbarrier_test:
      footprint.reset();
      for (const Patch& patch : footprint.patches(frame)) {
        const std::byte* last = nullptr;
        for (const unsigned lane : SetBits{patch.lanes & frame.mask(frame.result(0))}) {
          if (std::exchange(last, patch.host + patch.offsets[lane]) != last)
            order.await(frame, last);
        }
      }
      return;
    case Role::collective:
      return order.leave_collective(frame);
    case Role::cluster_wait:
      return order.leave_cluster_barrier(frame);
    case Role::wait_products:
      return order.wait_products(frame);
    case Role::allocate:
      for (const unsigned lane : frame.lanes()) {
        if (const u64 address = frame.pair(frame.result(0), lane); address != 0)
          conflicts_.forget(Memory::global, address, allocated_bytes_[lane]);
      }
      return;
    default:
      return conflicts_.report(frame, selection_, log_);
  }
}

void MemoryCheck::touched(const Frame& frame, const Patch& patch) {
  const u32 at = frame.step->instruction;
  if (plan_.sites.first[at] == 0 || !is_followed(patch)) return;
  const u32 number = plan_.sites.of(at, patch.writes);
  const Channel channel = plan_.sites.list[number].channel;
  if (channel == Channel::signalled) return unsignalled_.push_back(patch);
  HappensBefore::State& wave = order.state_of(frame.wave);
  const Site& site = plan_.sites.list[number];
  Conflicts::Access access{
      patch, order.record(shared_.layout.actor_of(channel, wave.index), number), wave};
  if (!site.has_lanes()) access.record += shared_.layout.lane_bits(frame.first_lane());
  if (channel == Channel::bulk_reads) {
    for (const unsigned lane : SetBits{patch.lanes}) {
      const std::byte* from = patch.host + patch.offsets[lane];
      bulk_data_.insert(bulk_data_.end(), from, from + patch.bytes);
    }
  } else if (channel == Channel::bulk_writes && bulk_data_.size() == patch.bytes) {
    access.data = bulk_data_.data();
    access.data_lane = std::countr_zero(patch.lanes);
  }
  if (frame.source().is(op::tmem_free)) order.join_lanes(wave);
  conflicts_.check(access);
  if (patch.writes) bulk_data_.clear();
  if (frame.source().is(op::tmem_allocate)) order.join_lanes(wave);
}

void MemoryCheck::arrived(const Frame& frame, u32 barrier) {
  order.arrive(frame, barrier);
  next_quiet_ =
      next_quiet_ && plan_.quiet_after[frame.step->instruction] && frame.active == frame.wave.alive;
}

void MemoryCheck::barrier_completed(const Block& block, u32 barrier, u32 waiting, bool whole) {
  const Clock* known = order.complete(block, barrier, waiting, whole);
  if (known == nullptr) return;
  conflicts_.settle(*known);
  quiet_ = std::exchange(next_quiet_, true) && conflicts_.is_all_settled();
}

void MemoryCheck::mbarrier_changed(const Frame& frame, const std::byte* mbarrier, bool completed) {
  const ir::Instruction& source = frame.source();
  Channel channel = Channel::plain;
  if (source.is(op::tmem_commit)) {
    channel = Channel::products;
  } else if (!source.is(op::mbarrier_update)) {
    channel = Channel::signalled;
    const u32 actor = order.actor_of_mbarrier(frame, mbarrier);
    for (const Patch& patch : unsignalled_) {
      const Record record =
          order.record(actor, plan_.sites.of(frame.step->instruction, patch.writes));
      conflicts_.check(
          {patch, record + shared_.layout.lane_bits(frame.wave.index), order.state_of(frame.wave)});
    }
    unsignalled_.clear();
  } else if (ir::MbarrierUpdate{source.variant} == ir::MbarrierUpdate::after_copies) {
    channel = Channel::copies;
  }
  order.signal(frame, mbarrier, channel, completed);
}

}  // namespace lanewise::executive::checks
