#include "executive/checks/releases.h"

#include <algorithm>
#include <iterator>
#include <queue>

namespace lanewise::executive::checks {
namespace {

/// Past this many, any cluster that has acquired anything counts as ordered after all others.
constexpr std::size_t most_releases = 1 << 21;
constexpr std::size_t longest_set = 64;

}  // namespace

void unite(ReleaseSet& set, const ReleaseSet& more) {
  if (std::ranges::includes(set, more)) return;
  ReleaseSet both;
  std::ranges::set_union(set, more, std::back_inserter(both));
  set = std::move(both);
}

void Clock::add(u32 wave, Part part) {
  if (parts.size() <= wave) parts.resize(wave + 1);
  parts[wave] = {std::max(parts[wave].time, part.time), parts[wave].lanes | part.lanes};
}

void Releases::publish(std::span<const u64> addresses, u32 cluster, const Snapshot& clock) {
  const std::scoped_lock lock(lock_);
  if (list_.size() >= most_releases) return;
  std::vector<u32>& own = by_cluster_[cluster];
  for (const u64 address : addresses) {
    u32& last = last_at_.try_emplace(address, none).first->second;
    if (last != none && list_[last].clock == clock) continue;
    list_.push_back({clock, address, last});
    last = list_.size() - 1;
    own.push_back(last);
  }
}

void Releases::observe(std::span<const u64> addresses, ReleaseSet& seen) {
  const std::scoped_lock lock(lock_);
  ReleaseSet found;
  if (list_.size() >= most_releases) found.push_back(0);
  for (const u64 address : addresses) {
    if (const auto last = last_at_.find(address); last != last_at_.end())
      found.push_back(last->second);
  }
  if (found.empty()) return;
  // A release stands for the older ones at its address.
  if (addresses.size() == 1)
    std::erase_if(seen, [&](u32 older) { return list_[older].address == addresses[0]; });
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  unite(seen, found);
}

void Releases::condense(ReleaseSet& set) {
  if (set.size() <= longest_set) return;
  const std::scoped_lock lock(lock_);
  if (list_.size() < most_releases)
    list_.push_back({std::make_shared<const Clock>(Clock{.releases = std::move(set)}), 0, none});
  set = {static_cast<u32>(list_.size() - 1)};
}

Releases::Snapshot Releases::covering(const ReleaseSet& known, u32 cluster, const Event& event) {
  if (known.empty()) return nullptr;
  const std::scoped_lock lock(lock_);
  if (list_.size() >= most_releases)
    return std::make_shared<const Clock>(Clock{std::vector<u32>(event.actor + 1, none)});
  std::unordered_map<u64, u32> first_at;  // Of the releases that would do, by address.
  u32 oldest = none;
  for (const u32 number : by_cluster_[cluster]) {
    if (!list_[number].clock->covers(event)) continue;
    first_at.try_emplace(list_[number].address, number);
    oldest = std::min(oldest, number);
  }
  // A release points only to older ones, so going from the newest down meets each in one stretch.
  std::priority_queue<u32> pending(known.begin(), known.end());
  for (u32 last = none; !pending.empty() && pending.top() >= oldest;) {
    const u32 number = pending.top();
    pending.pop();
    if (std::exchange(last, number) == number) continue;
    const Release& release = list_[number];
    const auto found = first_at.find(release.address);
    if (found != first_at.end() && found->second <= number) return list_[found->second].clock;
    if (release.previous != none) pending.push(release.previous);
    for (const u32 before : release.clock->releases) pending.push(before);
  }
  return nullptr;
}

}  // namespace lanewise::executive::checks
