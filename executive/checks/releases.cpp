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

void Releases::publish(u64 address, u32 cluster, const Snapshot& clock) {
  const std::scoped_lock lock(lock_);
  if (list_.size() >= most_releases) return;
  u32& last = last_at_.try_emplace(address, none).first->second;
  if (last != none && list_[last].clock == clock) return;
  list_.push_back({clock, address, last});
  last = list_.size() - 1;
  by_cluster_[cluster].push_back(last);
}

void Releases::observe(u64 address, ReleaseSet& seen) {
  const std::scoped_lock lock(lock_);
  const auto found = last_at_.find(address);
  if (found == last_at_.end() && list_.size() < most_releases) return;
  const u32 last = found == last_at_.end() ? 0 : found->second;
  std::erase_if(seen, [&](u32 older) { return list_[older].address == address; });
  unite(seen, {last});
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
