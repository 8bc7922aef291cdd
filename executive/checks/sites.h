// The instructions that access memory, and how the shadow remembers one access in 64 bits.
#pragma once

#include <array>
#include <vector>

#include "executive/checks/footprint.h"

namespace lanewise::executive::checks {

/// Operations that a wave starts and that finish later. Those of one channel finish in order.
enum class Channel : u8 {
  plain,
  lds,     ///< AMD's accesses to it, which are over for other waves only after a wait.
  copies,  ///< `cp.async`, and AMD's loads into LDS.
  bulk_reads,
  bulk_writes,
  products,
  tensor_loads,
  tensor_stores,
  proxy,      ///< Plain accesses, as far as a proxy fence has covered them.
  signalled,  ///< Copies that tell an mbarrier. Each mbarrier is an actor of its own.
};
constexpr unsigned wave_channels = static_cast<u8>(Channel::signalled);

/// The reads or the writes of one instruction.
struct Site {
  u32 origin = 0;
  ir::Ordering ordering;
  Channel channel = Channel::plain;
  u8 lane_shift = 31;  ///< Neighbouring lanes of a run are two to this power bytes apart.
  bool writes = false;
  bool async_proxy = false;  ///< It reads through the proxy of bulk copies and products.
  bool polls = false;        ///< On LDS, it waits for a flag or takes a lock.
  bool makes_mbarrier = false, is_scalar = false;
  bool only_reads_global = false, only_reads_shared = false;
  bool whole_warp = false;  ///< The lanes meet at it, so it is no lane's own.

  /// If not, a record has the lane that started a product, or the wave that started a copy.
  [[nodiscard]] bool has_lanes() const {
    return channel != Channel::products && channel != Channel::signalled;
  }
};

struct Sites {
  /// Reads of LDS count as over at once, unless `late_reads` says that a barrier may overtake one.
  Sites(const ir::Kernel& kernel, bool late_reads);

  [[nodiscard]] u32 of(u32 instruction, bool writes) const {
    return first[instruction] + (writes ? 1 : 0);
  }
  [[nodiscard]] bool uses(Channel channel) const { return used[static_cast<u8>(channel)]; }

  std::vector<Site> list;
  std::vector<u32> first;  ///< By instruction. Zero if it has none.
  std::array<bool, wave_channels + 1> used{};
  bool listens = false;  ///< The result of some atomic access is used, so it may synchronise.
  bool has_polls = false, has_tensor_memory = false;
};

/// An access: its time, cluster, actor, lane and site, from the high bits down. Zero is none. An
/// actor is one channel of one wave of the cluster, or an mbarrier.
using Record = u64;

class Layout {
 public:
  static constexpr u32 mbarriers = 64;  ///< Of a block. Any more share their actors.

  Layout(const Sites& sites, const Launch& launch);

  [[nodiscard]] Record record(u32 time, u32 cluster, u32 actor, u32 site) const {
    return u64{std::min(time, last_time_)} << time_shift_ | u64{cluster} << cluster_shift_ |
           u64{actor} << actor_shift_ | site;
  }
  [[nodiscard]] Record lane_bits(u32 lane) const { return u64{lane} << lane_shift_; }

  [[nodiscard]] u32 time(Record record) const { return record >> time_shift_; }
  [[nodiscard]] u32 cluster(Record record) const { return record >> cluster_shift_ & cluster_mask; }
  [[nodiscard]] u32 actor(Record record) const { return record >> actor_shift_ & actor_mask_; }
  [[nodiscard]] u32 lane(Record record) const { return record >> lane_shift_ & 63; }
  [[nodiscard]] u32 site(Record record) const { return record & site_mask_; }
  /// Equal for two accesses of one actor at one time.
  [[nodiscard]] u64 moment(Record record) const { return record >> actor_shift_; }
  /// Greater for two clusters than for two waves, and for two waves than for two lanes.
  [[nodiscard]] unsigned distance(Record a, Record b) const {
    const u64 apart = ((a ^ b) & thread_bits_) >> lane_shift_;
    return unsigned{apart != 0} + unsigned{apart > 63} +
           unsigned{apart >> (cluster_shift_ - lane_shift_) != 0};
  }

  /// Those that accessed a cell of this size.
  [[nodiscard]] u64 lanes(Record record, u32 bytes) const {
    return low_bits(((bytes - 1) >> site_of(record).lane_shift) + 1) << lane(record);
  }

  [[nodiscard]] bool has(Channel channel) const { return sites.uses(channel); }
  [[nodiscard]] u32 actor_of(Channel channel, u32 index) const {
    return first_actor_[static_cast<u8>(channel)] + index;
  }
  /// The wave in the cluster, or the number of the mbarrier.
  [[nodiscard]] u32 index_of(Record record) const {
    return actor(record) - actor_of(site_of(record).channel, 0);
  }
  [[nodiscard]] const Site& site_of(Record record) const { return list_[site(record)]; }

  const Sites& sites;
  u32 block_waves, waves, actors = 0;
  u32 cluster_mask;

 private:
  friend class QuickOrder;

  std::array<u32, wave_channels + 1> first_actor_{};
  const Site* list_;
  u64 thread_bits_;  ///< Of the cluster, the actor and the lane.
  u32 site_mask_, actor_mask_, last_time_;
  u8 lane_shift_, actor_shift_, cluster_shift_, time_shift_;
};

}  // namespace lanewise::executive::checks
