// Memory that a device uses but the host owns.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "executive/memory/region.h"

namespace lanewise::executive {

/// Loans may overlap, as views of one array do. Those that overlap count as one region, which is
/// writable if any of them is. It does no locking.
class Loans {
 public:
  struct Loan {
    Region region;
    std::string name;
    u64 ticket = 0;
  };

  /// Returns the ticket that `remove` takes.
  u64 add(const Region& region, std::string name);
  void remove(u64 address, u64 ticket);

  /// The region that holds this byte, or null.
  [[nodiscard]] const Region* find(u64 address) const;
  /// The loan nearest to this byte, or null if there is none.
  [[nodiscard]] const Loan* nearest(u64 address) const;

 private:
  struct Group {
    Region region;
    std::vector<Loan> loans;
  };

  void insert(Loan loan);

  std::map<u64, Group> groups_;  ///< By first address. They are disjoint.
  u64 tickets_ = 0;
};

}  // namespace lanewise::executive
