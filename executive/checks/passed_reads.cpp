#include "executive/checks/passed_reads.h"

#include <algorithm>
#include <set>

#include "ir/liveness.h"
#include "ir/ops/buffer.inc"
#include "ir/ops/control.inc"
#include "ir/ops/memory.inc"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using ir::Instruction;
using ir::Operand;

constexpr u32 most_loads = 256, longest_search = 1024;

/// Follows the value of one load along every path.
class Search {
 public:
  Search(const ir::Kernel& kernel, const Sites& sites)
      : kernel_(kernel),
        sites_(sites),
        ranges_(live_ranges(kernel.code, kernel.registers)),
        labels_(kernel.labels) {
    for (u32 at = 0; at < kernel.code.size(); ++at) {
      if (kernel.code[at].is(op::label)) labels_[kernel.code[at].inputs[0].value] = at;
    }
  }

  /// The stores, or none if the value goes anywhere else.
  std::set<u32> stores_of(u32 load) {
    load_ = load;
    stores_.clear();
    Path first{load + 1};
    for (const Operand result : kernel_.code[load].results) add(first, result);
    std::set<Path> seen;
    std::vector<Path> paths{first};
    for (u32 steps = 0; !paths.empty();) {
      Path path = std::move(paths.back());
      for (paths.pop_back(); !path.holders.empty(); ++path.at) {
        const Instruction& each = kernel_.code[path.at];
        if (each.is(op::label) && !seen.insert(path).second) break;
        if (++steps > longest_search || !pass(path, each)) return {};
        for (const Operand input : each.inputs) {
          if (input.kind == Operand::Kind::label && !each.is(op::label))
            paths.push_back({labels_[input.value], path.is_late, path.holders});
        }
        if (!each.falls_through()) break;
      }
    }
    return stores_;
  }

 private:
  struct Path {
    u32 at;
    bool is_late = false;  ///< It has passed something that may order accesses, or the load again.
    std::vector<u32> holders;  ///< Registers, in order.
    auto operator<=>(const Path&) const = default;
  };

  [[nodiscard]] bool is_pinned(u32 number) const {
    return kernel_.registers[number].life == ir::Register::Life::pinned;
  }
  /// A mask on a pinned scalar covers the next one too.
  [[nodiscard]] u32 width(Operand operand) const {
    return operand.kind == Operand::Kind::mask && is_pinned(operand.value) ? 2 : 1;
  }
  [[nodiscard]] bool holds(const Path& path, Operand operand) const {
    const auto found = std::ranges::lower_bound(path.holders, operand.value);
    return operand.is_register() && found != path.holders.end() &&
           *found < operand.value + width(operand);
  }
  void add(Path& path, Operand operand) const {
    for (u32 number = operand.value; number < operand.value + width(operand); ++number) {
      const auto place = std::ranges::lower_bound(path.holders, number);
      if (place == path.holders.end() || *place != number) path.holders.insert(place, number);
    }
  }

  [[nodiscard]] bool may_order(const Instruction& each) const {
    const ir::Ordering& ordering = kernel_.origins[each.origin].ordering;
    return ordering.is_strong() || ordering.fence != ir::Ordering::Fence::none ||
           each.op->has(ir::trait::suspends) ||
           sites_.list[sites_.first[&each - kernel_.code.data()]].polls;
  }

  /// Returns false if the instruction makes another use of the value.
  bool pass(Path& path, const Instruction& each) {
    const auto is_held = [&](Operand operand) { return holds(path, operand); };
    const Operand* first_use = std::ranges::find_if(each.inputs, is_held);
    const bool uses = first_use != each.inputs.end();
    if ((uses && path.is_late) || (each.guard && is_held(each.guard->mask))) return false;
    if (uses && each.is(op::store) && each.space == ir::Space::global &&
        first_use - each.inputs.begin() >= after_address) {
      stores_.insert(path.at);
    } else if (uses &&
               !each.is(op::buffer_store) &&  // That one has the lanes that are out of range.
               (each.op->has(ir::trait::effect) || each.op->has(ir::trait::varies))) {
      return false;
    }
    path.is_late |= may_order(each) || path.at == load_;
    for (const Operand result : each.results) {
      if (uses) {
        add(path, result);
      } else if (!each.guard || path.at == load_) {
        std::erase_if(path.holders,
                      [&](u32 number) { return number - result.value < width(result); });
      }
    }
    std::erase_if(path.holders, [&](u32 number) {
      return !is_pinned(number) &&
             (path.at < ranges_[number].first || path.at > ranges_[number].last);
    });
    return true;
  }

  const ir::Kernel& kernel_;
  const Sites& sites_;
  const std::vector<ir::LiveRange> ranges_;
  std::vector<u32> labels_;
  u32 load_ = 0;
  std::set<u32> stores_;
};

}  // namespace

PassedReads::PassedReads(const ir::Kernel& kernel, const Sites& sites)
    : numbers(kernel.code.size(), none), taken(kernel.code.size()) {
  Search search(kernel, sites);
  u32 searches = 0;
  for (u32 at = 0; at < kernel.code.size() && searches < most_loads; ++at) {
    const Site& site = sites.list[sites.of(at, false)];
    if (!site.only_reads_global || site.ordering.is_strong()) continue;
    ++searches;
    const std::set<u32> stores = search.stores_of(at);
    for (const u32 store : stores) taken[store].push_back(count);
    if (!stores.empty()) numbers[at] = count++;
  }
}

}  // namespace lanewise::executive::checks
