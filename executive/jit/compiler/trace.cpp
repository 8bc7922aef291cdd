#include "executive/jit/compiler/trace.h"

#include <llvm/ADT/Hashing.h>

#include <bit>
#include <ranges>
#include <set>

#include "executive/interpreter/handlers/control.h"
#include "ir/variants.h"

namespace lanewise::executive::jit {
namespace {

using Role = Node::Role;
using Kind = ir::Operand::Kind;

/// Compile time grows faster than a trace's size. Only a loop gains much from being in one piece.
constexpr unsigned largest_loop = 400, largest_run = 170;
/// The interpreter runs a larger op nearly as fast.
constexpr unsigned largest_op = 48;
/// The size of a branch, with the code that leaves the trace there.
constexpr unsigned branch_size = 8;
constexpr std::size_t shortest = 3;

std::optional<Role> role_of(const Site& site, LaneFunctions& lane_functions) {
  if (site.kind == Site::Kind::other) return {};
  if (site.kind == Site::Kind::clear) return Role::clear;
  if (site.kind == Site::Kind::join) return Role::join;
  if (site.kind == Site::Kind::narrow) return Role::branch;
  if (site.kind == Site::Kind::widen) return Role::widen;
  static constexpr std::pair<std::string_view, Role> named[]{{"load", Role::access},
                                                             {"store", Role::access},
                                                             {"jump", Role::branch},
                                                             {"jump_if_zero", Role::branch},
                                                             {"jump_unless_zero", Role::branch},
                                                             {"set_active", Role::set_active},
                                                             {"mask_logic", Role::mask_logic},
                                                             {"block_id", Role::block_id},
                                                             {"parameter", Role::parameter}};
  const ir::Instruction& source = *site.source;
  for (const auto& [name, role] : named) {
    if (source.op->name == name) return role;
  }
  const unsigned size = lane_functions.size(source);
  const bool directed =
      source.op->has(ir::trait::rounds) && source.mode.rounding != ir::Rounding::nearest_even;
  return !directed && size != 0 && size <= largest_op ? std::optional(Role::elementwise)
                                                      : std::nullopt;
}

class Finder {
 public:
  Finder(const Profile& profile, LaneFunctions& lane_functions)
      : profile_(profile),
        lane_functions_(lane_functions),
        lanes_(wave_lanes(profile.program.kernel.control)),
        covered_(profile.sites.size()),
        loop_starts_(profile.sites.size()) {
    for (const Site& site : profile.sites) {
      if (site.kind != Site::Kind::instruction || !site.source->op->name.starts_with("jump") ||
          site.source->op->name == "jump_table") {
        continue;
      }
      if (const Site* to = target(site); to <= &site) loop_starts_[index(to)] = true;
    }
  }

  std::vector<Trace> run(bool everything) {
    std::vector<Trace> traces;
    const Program& program = profile_.program;
    for (std::size_t i = profile_.index_of(program.step_at(program.body)); i < covered_.size();
         ++i) {
      if (covered_[i] || (profile_.sites[i].count == 0 && !everything)) continue;
      Trace trace = follow(&profile_.sites[i], largest_loop);
      const unsigned limit = largest_run * 32 / lanes_;
      if (trace.end != nullptr && trace.size > limit) trace = follow(&profile_.sites[i], limit);
      for (const Node& node : trace.nodes) covered_[index(node.site)] = true;
      if (trace.nodes.size() < shortest) continue;
      find_indices(trace);
      share_tests(trace);
      traces.push_back(std::move(trace));
    }
    return traces;
  }

 private:
  [[nodiscard]] std::size_t index(const Site* site) const { return site - profile_.sites.data(); }
  [[nodiscard]] const Site* target(const Site& site) const {
    const bool first = site.kind == Site::Kind::instruction && site.source->op->name == "jump";
    return &profile_.sites[profile_.index_of(site.step->target(first ? 0 : 2))];
  }

  [[nodiscard]] unsigned size_of(const Node& node) const {
    const ir::Instruction& source = *node.site->source;
    if (node.role == Role::elementwise)
      return source.is_scalar() ? 1 : lane_functions_.size(source);
    if (node.role == Role::access) {
      const unsigned each = node.reach->way == Reach::Way::shuffled ? 4 : 12;
      return each * (source.is_scalar() || node.reach->offsets.empty() ? 1 : node.reach->count);
    }
    return node.role == Role::branch || node.role == Role::set_active ? branch_size : 1;
  }

  /// Returns false if lanes mostly part ways here.
  static bool choose_way(Node& node) {
    const Site& site = *node.site;
    if (site.kind == Site::Kind::narrow) {
      node.taken = site.count != 0 && 4 * site.taken > 3 * site.count;
      node.narrows = !node.taken && !mostly(site.straight, site.count);
      return true;
    }
    node.taken = !site.source->falls_through() || site.taken > site.straight ||
                 (site.count == 0 && site.step->immediate != 0);
    const auto cost = std::bit_cast<control::Cost>(u32{site.step->immediate});
    return cost.polls == 0 && 4 * std::max(site.taken, site.straight) >= site.count;
  }

  [[nodiscard]] Trace follow(const Site* head, unsigned largest) const {
    Trace trace{.end = head, .all = mostly(head->full, head->count)};
    while (trace.size < largest) {
      const Site& site = *trace.end;
      const std::optional<Role> role = role_of(site, lane_functions_);
      if (!role) break;
      Node node{.site = &site, .role = *role};
      if (node.role == Role::access) node.reach = reach_of(site, lanes_);
      if (node.role == Role::access && !node.reach) break;
      if (node.role == Role::branch && !choose_way(node)) break;
      const Site* next = node.taken ? target(site) : &site + 1;
      if (next <= &site && next != head) break;
      node.sure = mostly(node.taken ? site.taken : site.straight, site.count);
      node.all = node.role == Role::set_active && mostly(next->full, next->count);

      trace.numeric &= site.count != 0 && !site.met_nan;
      trace.size += size_of(node);
      trace.samples += site.count;
      const u64 flow = node.role != Role::branch || node.narrows
                           ? site.count
                           : std::max(site.taken, site.straight);
      trace.nodes.push_back(std::move(node));
      trace.end = next == head ? nullptr : next;
      // Where other paths come in, another trace starts.
      const bool merges = site.count == 0 ? next[-1].kind == Site::Kind::join || next != &site + 1
                                          : next->count > flow + flow / 2;
      if (next == head || loop_starts_[index(next)] || merges) break;
    }
    return trace;
  }

  /// The offsets of a node's inputs, if all are steady and give a result with offsets too.
  [[nodiscard]] std::optional<std::vector<Offsets>> steady_inputs(const Node& node) const {
    const ir::Instruction& source = *node.site->source;
    if (node.site->inputs.empty()) return {};
    std::vector<Offsets> inputs(source.inputs.size());
    for (unsigned i = 0; i < inputs.size(); ++i) {
      if (source.inputs[i].kind != Kind::lane) continue;
      if (!node.site->inputs[i].steady()) return {};
      inputs[i] = offsets_of(node.site->inputs[i], lanes_);
    }
    return linear_result(source, inputs) ? std::optional(inputs) : std::nullopt;
  }

  /// Works back from addresses and branches. Data stays in vectors even if it looks regular.
  void find_indices(Trace& trace) const {
    std::set<u32> wanted;
    for (int pass = trace.end == nullptr ? 2 : 1; pass > 0; --pass) {
      for (Node& node : std::views::reverse(trace.nodes)) {
        bool needed = node.role == Role::branch;
        for (const ir::Operand result : writes(node)) needed |= wanted.erase(result.value) != 0;
        if (needed && node.role == Role::elementwise) {
          node.inputs = steady_inputs(node);
          needed = node.inputs.has_value();
        }
        std::vector<ir::Operand> sources = reads(node);
        if (node.role == Role::access) {
          needed = node.reach->way != Reach::Way::scattered;
          sources.resize(2);
        }
        for (const ir::Operand source : sources) {
          if (needed && source.is_register()) wanted.insert(source.value);
        }
      }
    }
  }

  /// A test that fails early does no harm, since the interpreter then takes each access in turn.
  static void share_tests(Trace& trace) {
    std::vector<std::size_t> leaders;
    for (std::size_t i = 0; i < trace.nodes.size(); ++i) {
      Node& node = trace.nodes[i];
      if (node.role == Role::branch || node.role == Role::widen || node.role == Role::set_active)
        leaders.clear();
      if (node.reach && node.reach->way <= Reach::Way::spaced) {
        const auto found = std::ranges::find_if(
            leaders, [&](std::size_t leader) { return can_lead(trace.nodes[leader], node); });
        node.leader = found == leaders.end() ? leaders.emplace_back(i) : *found;
        Node& leader = trace.nodes[node.leader];
        const s64 apart = distance(leader, node);
        const auto [begin, end] = node.reach->span();
        if (node.leader == i) leader.tested = {begin, end};
        leader.tested = {std::min(leader.tested.first, begin + apart),
                         std::max(leader.tested.second, end + apart)};
      }
      for (const ir::Operand result : writes(node)) {
        std::erase_if(leaders, [&](std::size_t leader) {
          const auto& address = trace.nodes[leader].site->source->inputs;
          // A mask on a pinned register covers the next one too.
          return result.kind == Kind::mask ? address[0].kind == Kind::scalar
                                           : result == address[0] || result == address[1];
        });
      }
    }
  }

  static bool can_lead(const Node& leader, const Node& node) {
    const ir::Instruction &first = *leader.site->source, &second = *node.site->source;
    const u32 alignment = second.inputs[3].value;
    return first.inputs[0] == second.inputs[0] && first.inputs[1] == second.inputs[1] &&
           first.space == second.space && first.is_scalar() == second.is_scalar() &&
           leader.reach->space == node.reach->space && leader.reach->lanes == node.reach->lanes &&
           leader.reach->offsets == node.reach->offsets &&
           (leader.reach->writes == node.reach->writes || node.reach->space == ir::Space::shared) &&
           alignment <= first.inputs[3].value && distance(leader, node) % alignment == 0;
  }

  const Profile& profile_;
  LaneFunctions& lane_functions_;
  unsigned lanes_;
  std::vector<bool> covered_, loop_starts_;
};

}  // namespace

s64 distance(const Node& from, const Node& to) {
  const auto offset = [](const Node& node) {
    return static_cast<s32>(node.site->step->operand(2));
  };
  return s64{offset(to)} - offset(from);
}

std::optional<Offsets> bet_offsets(const Node& node, unsigned input) {
  if (node.inputs) return (*node.inputs)[input];
  if (!node.reach || node.reach->way == Reach::Way::scattered || input > 1) return {};
  return input == 0 ? node.reach->offsets : Offsets{};
}

std::vector<ir::Operand> reads(const Node& node) {
  const Site& site = *node.site;
  const bool guards = node.role == Role::branch && site.source->guard;
  if (guards) return {site.source->guard->mask};
  if (site.kind != Site::Kind::instruction) return {};
  return {site.source->inputs.begin(), site.source->inputs.end()};
}

std::span<const ir::Operand> writes(const Node& node) {
  if (node.site->kind != Site::Kind::instruction) return {};
  return node.site->source->results;
}

std::size_t Trace::bets() const {
  llvm::hash_code hash = llvm::hash_combine(all, numeric);
  for (const Node& node : nodes) {
    hash =
        hash_combine(hash, node.site, node.taken, node.narrows, node.all, node.inputs.has_value());
    for (const Offsets& offsets : node.inputs.value_or(std::vector<Offsets>{}))
      hash = hash_combine(hash, llvm::hash_combine_range(offsets));
    if (const std::optional<Reach>& reach = node.reach)
      hash = hash_combine(hash, reach->way, reach->space, reach->whole, reach->lanes);
  }
  return hash;
}

std::vector<Trace> find_traces(const Profile& profile, bool everything,
                               LaneFunctions& lane_functions) {
  return Finder(profile, lane_functions).run(everything);
}

std::vector<bool> uniform_registers(const Profile& profile, LaneFunctions& lane_functions) {
  const Program& program = profile.program;
  std::vector<bool> uniform(program.kernel.registers.size());
  for (u32 i = 0; i < program.step_at(program.body)->instruction; ++i) {
    const ir::Instruction& source = program.kernel.code[i];
    const std::string_view name = source.op->name;
    const bool of_launch =
        name == "parameter" || name == "parameter_address" || name == "segment_address" ||
        (name == "thread_state" && source.variant > static_cast<u8>(ir::ThreadState::lane_id));
    const bool follows =
        lane_functions.find(source) != nullptr &&
        std::ranges::all_of(source.inputs, [&](ir::Operand input) {
          return input.is_constant() || input.kind == Kind::scalar || uniform[input.value];
        });
    for (const ir::Operand result : source.results)
      uniform[result.value] = (of_launch || follows) && result.kind == Kind::lane;
  }
  return uniform;
}

}  // namespace lanewise::executive::jit
