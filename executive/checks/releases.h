// Vector clocks, and what the clusters of a launch have told one another through global memory.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/base.h"

namespace lanewise::executive::checks {

/// Numbers of releases, in order.
using ReleaseSet = std::vector<u32>;
void unite(ReleaseSet& set, const ReleaseSet& more);

/// When an actor made an access, and with which lanes.
struct Event {
  u32 actor, time;
  u64 lanes;
};

/// The accesses that happen before some point.
struct Clock {
  struct Part {
    u32 time = 0, lanes = 0;
    bool operator==(const Part&) const = default;
  };

  /// For each actor of the cluster, those before this time. It may be empty, for none.
  std::vector<u32> times;
  /// For each warp, what some of its lanes have released on their own. It is mostly empty.
  std::vector<Part> parts;
  ReleaseSet releases;  ///< And all that these cover, in any cluster.

  [[nodiscard]] bool covers(const Event& event) const {
    if (event.actor < times.size() && event.time < times[event.actor]) return true;
    return event.actor < parts.size() && event.time < parts[event.actor].time &&
           (event.lanes & ~u64{parts[event.actor].lanes}) == 0;
  }
  void add(u32 wave, Part part);

  void join(const Clock& other) {
    if (times.size() < other.times.size()) times.resize(other.times.size());
    u32* __restrict mine = times.data();
    const u32* theirs = other.times.data();
    for (std::size_t i = 0, count = other.times.size(); i < count; ++i)
      mine[i] = std::max(mine[i], theirs[i]);
    for (u32 wave = 0; wave < other.parts.size(); ++wave) add(wave, other.parts[wave]);
    if (!other.releases.empty()) unite(releases, other.releases);
  }
  void clear() {
    times.clear();
    parts.clear();
    releases.clear();
  }
  bool operator==(const Clock&) const = default;
};

/// A clock for each cluster would grow with the square of the grid. So a release only points to
/// those that came before it, and the question of order is answered by a search.
class Releases {
 public:
  using Snapshot = std::shared_ptr<const Clock>;

  void publish(std::span<const u64> addresses, u32 cluster, const Snapshot& clock);
  /// Adds the last release at each address that has one.
  void observe(std::span<const u64> addresses, ReleaseSet& seen);
  /// Keeps a set short, by putting one release in place of many.
  void condense(ReleaseSet& set);

  /// The clock of a release of that cluster which covers the access, and which is among those that
  /// are known or before them. Null if there is none.
  Snapshot covering(const ReleaseSet& known, u32 cluster, const Event& event);

 private:
  static constexpr u32 none = ~u32{0};

  struct Release {
    Snapshot clock;
    u64 address;
    u32 previous;  ///< At the same address.
  };

  std::mutex lock_;
  std::deque<Release> list_;
  std::unordered_map<u64, u32> last_at_;
  std::unordered_map<u32, std::vector<u32>> by_cluster_;
};

}  // namespace lanewise::executive::checks
