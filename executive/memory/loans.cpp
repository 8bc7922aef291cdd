#include "executive/memory/loans.h"

#include <algorithm>
#include <iterator>

namespace lanewise::executive {

u64 Loans::add(const Region& region, std::string name) {
  if (region.size == 0) return 0;
  insert({region, std::move(name), ++tickets_});
  return tickets_;
}

void Loans::insert(Loan loan) {
  Group merged{loan.region, {}};
  auto next = groups_.upper_bound(loan.region.begin);
  if (find(loan.region.begin) != nullptr) --next;
  while (next != groups_.end() && next->first < loan.region.end()) {
    Group& group = next->second;
    const u64 begin = std::min(merged.region.begin, group.region.begin);
    merged.region = {begin, std::max(merged.region.end(), group.region.end()) - begin,
                     merged.region.read_only && group.region.read_only};
    if (merged.loans.size() < group.loans.size()) merged.loans.swap(group.loans);
    std::ranges::move(group.loans, std::back_inserter(merged.loans));
    next = groups_.erase(next);
  }
  merged.loans.push_back(std::move(loan));
  const u64 begin = merged.region.begin;
  groups_.emplace_hint(next, begin, std::move(merged));
}

void Loans::remove(u64 address, u64 ticket) {
  if (ticket == 0) return;
  const auto group = std::prev(groups_.upper_bound(address));
  std::vector<Loan> loans = std::move(group->second.loans);
  groups_.erase(group);
  for (Loan& loan : loans) {
    if (loan.ticket != ticket) insert(std::move(loan));
  }
}

const Region* Loans::find(u64 address) const {
  const auto after = groups_.upper_bound(address);
  if (after == groups_.begin()) return nullptr;
  const Region& region = std::prev(after)->second.region;
  return region.holds(address, 1) ? &region : nullptr;
}

const Loans::Loan* Loans::nearest(u64 address) const {
  const auto group = nearest_entry(groups_, address);
  if (group == groups_.end()) return nullptr;
  // Of those that hold the byte, the one that ends last tells why an access did not fit.
  return &*std::ranges::min_element(group->second.loans, {}, [&](const Loan& loan) {
    return std::pair(loan.region.distance(address), ~loan.region.end());
  });
}

}  // namespace lanewise::executive
