// The common cases of order, with all that they need in registers.
#pragma once

#include "executive/checks/happens_before.h"

namespace lanewise::executive::checks {

/// For one access of a wave. Where it says false, `HappensBefore` must be asked.
class QuickOrder {
 public:
  QuickOrder(const Layout& layout, Record access, const HappensBefore::State& wave, bool lockstep)
      : known_(wave.known.times.data()),
        sites_(layout.list_),
        cluster_bits_(u64{layout.cluster_mask} << layout.cluster_shift_),
        thread_bits_(layout.thread_bits_),
        site_mask_(layout.site_mask_),
        actor_mask_(layout.actor_mask_),
        actor_shift_(layout.actor_shift_),
        time_shift_(layout.time_shift_),
        lane_shift_(layout.site_of(access).lane_shift),
        lockstep_(lockstep) {
    const Channel channel = layout.site_of(access).channel;
    is_own_ = channel == Channel::plain || channel == Channel::lds;
    if (lockstep) thread_bits_ &= ~layout.lane_bits(63);
    if (layout.has(Channel::lds)) {
      other_actor_ = u64{wave.index ^ layout.actor_of(Channel::lds, wave.index)} << actor_shift_;
    }
    if (layout.site_of(access).async_proxy) {
      proxied_ = known_ + layout.actor_of(Channel::proxy, 0);
      waves_ = layout.waves;
    }
  }

  /// Both are records of a cell whose size is two to the power `shift`.
  [[nodiscard, gnu::always_inline]] bool precedes(Record earlier, Record later,
                                                  unsigned shift) const {
    if (earlier == 0) return true;
    const u64 apart = (earlier ^ later) & thread_bits_;
    if (is_own_ && (apart == 0 || apart == other_actor_)) {
      if (lockstep_) return true;
      const unsigned lane_shift = sites_[earlier & site_mask_].lane_shift;
      return lane_shift == lane_shift_ || std::min(lane_shift, lane_shift_) >= shift;
    }
    return (apart & cluster_bits_) == 0 && earlier >> time_shift_ < known_[actor(earlier)];
  }
  /// Whether a write needs no proxy fence for this access, or has one.
  [[nodiscard]] bool is_proxied(Record write) const {
    return write == 0 || actor(write) >= waves_ || write >> time_shift_ < proxied_[actor(write)];
  }

 private:
  [[nodiscard]] u32 actor(Record record) const { return record >> actor_shift_ & actor_mask_; }

  const u32 *known_, *proxied_ = nullptr;
  const Site* sites_;
  u64 cluster_bits_, thread_bits_;
  u64 other_actor_ = 0;  ///< How the wave's plain actor differs from that of its LDS accesses.
  u32 site_mask_, actor_mask_, waves_ = 0;
  unsigned actor_shift_, time_shift_, lane_shift_;
  bool lockstep_, is_own_;
};

}  // namespace lanewise::executive::checks
