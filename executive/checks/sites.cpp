#include "executive/checks/sites.h"

#include <algorithm>

#include "ir/async.h"
#include "ir/ops/async.inc"
#include "ir/ops/buffer.inc"
#include "ir/ops/cluster.inc"
#include "ir/ops/control.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/tensor_memory.inc"
#include "ir/ops/warp_matrix.inc"
#include "ir/variants.h"
#include "ir/warp_product.h"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using ir::Instruction;
using Order = ir::Ordering::Order;

constexpr std::size_t most_sites = 1 << 20, longest_polling_loop = 64, farthest_guess = 256;

/// The channels of an instruction's reads and of its writes, if it has accesses.
std::optional<std::array<Channel, 2>> channels_of(const ir::Kernel& kernel,
                                                  const Instruction& each) {
  using enum Channel;
  if (each.is(op::bulk_copy) || each.is(op::tensor_copy)) {
    if (static_cast<const ir::BulkTransfer&>(*each.detail).to_global)
      return {{bulk_reads, bulk_writes}};
    return {{signalled, signalled}};
  }
  if (each.is(op::mma) && static_cast<const ir::WarpProduct&>(*each.detail).by_warpgroup())
    return {{products, products}};
  if (each.is(op::tmem_product) || each.is(op::tmem_copy) || each.is(op::tmem_shift))
    return {{products, products}};
  if (each.is(op::tmem_load)) return {{tensor_loads, tensor_loads}};
  if (each.is(op::tmem_store)) return {{tensor_stores, tensor_stores}};
  if (each.is(op::cluster_cancel)) return {{signalled, signalled}};
  if (each.is(op::tmem_allocate) || each.is(op::tmem_free) || each.is(op::bulk_zero) ||
      each.is(op::tensor_map_replace))
    return {{plain, plain}};
  if (each.is(op::async_copy)) return {{copies, copies}};
  if (each.is(op::buffer_load) || each.is(op::buffer_store) || each.is(op::buffer_load_format) ||
      each.is(op::buffer_store_format)) {
    return {{plain, plain}};
  }
  if (Shape::of(each).kind == Shape::Kind::none || each.space == ir::Space::local)
    return std::nullopt;
  if (kernel.control != ir::Control::lockstep || each.space != ir::Space::shared)
    return {{plain, plain}};
  return {{plain, kernel.origins[each.origin].ordering.into_shared ? copies : lds}};
}

/// AMD's code for an atomic load from LDS is that of a plain one. This finds the loads that a short
/// loop repeats at one address while it writes no memory.
void find_polls(const ir::Kernel& kernel, Sites& sites) {
  std::vector<std::size_t> labels(kernel.labels, kernel.code.size());
  for (std::size_t end = 0; end < kernel.code.size(); ++end) {
    const Instruction& last = kernel.code[end];
    if (last.is(op::label)) labels[last.inputs[0].value] = end;
    if (!last.is(op::jump) && !last.is(op::jump_if_zero) && !last.is(op::jump_unless_zero))
      continue;
    const std::size_t begin = labels[last.inputs.back().value];
    if (begin > end || end - begin > longest_polling_loop) continue;
    const std::span loop = std::span(kernel.code).subspan(begin, end - begin);
    const auto only_reads = [](const Instruction& each) {
      return Shape::of(each).kind <= Shape::Kind::read && !each.is(op::barrier);
    };
    if (!std::ranges::all_of(loop, only_reads)) continue;
    for (const Instruction& load : loop) {
      const auto moves_address = [&](const Instruction& each) {
        return std::ranges::count(each.results, load.inputs[0]) != 0 && &each != &load &&
               std::ranges::any_of(each.inputs, &ir::Operand::is_register);
      };
      if (load.is(op::load) && load.space == ir::Space::shared &&
          std::ranges::none_of(loop, moves_address)) {
        Site& site = sites.list[sites.of(&load - kernel.code.data(), false)];
        site.ordering = {.order = Order::relaxed};
        site.polls = sites.has_polls = sites.listens = true;
      }
    }
  }
}

/// A loop around a compare-and-swap mostly starts from a plain load, which is only a guess that the
/// swap confirms. This makes the loads atomic that the expected value comes from.
void find_guesses(const ir::Kernel& kernel, std::size_t swap, Sites& sites) {
  const Instruction& atomic = kernel.code[swap];
  std::vector<ir::Operand> wanted{atomic.inputs[after_address]};
  const auto is_wanted = [&](ir::Operand each) { return std::ranges::count(wanted, each) != 0; };
  for (std::size_t at = swap; at-- > swap - std::min(swap, farthest_guess);) {
    const Instruction& each = kernel.code[at];
    if (std::ranges::none_of(each.results, is_wanted)) continue;
    std::erase_if(wanted, [&](ir::Operand read) {
      return std::ranges::count(each.results, read) != 0 && !each.guard;
    });
    if (each.is(op::load) && sites.first[at] != 0) {
      ir::Ordering& ordering = sites.list[sites.of(at, false)].ordering;
      if (!ordering.is_strong()) ordering.order = Order::relaxed;
    } else if (!each.op->has(ir::trait::effect)) {
      wanted.insert(wanted.end(), each.inputs.begin(), each.inputs.end());
    }
  }
}

bool takes_lock(const Instruction& instruction) {
  const auto how = static_cast<ir::Combine>(instruction.variant);
  return instruction.is(op::atomic) && instruction.space == ir::Space::shared &&
         (how == ir::Combine::exchange || how == ir::Combine::compare_exchange);
}

/// All but its channel and its direction.
Site site_of(const ir::Kernel& kernel, const Instruction& instruction) {
  const Shape shape = Shape::of(instruction);
  Site site{.origin = instruction.origin, .ordering = kernel.origins[instruction.origin].ordering};
  if (std::has_single_bit(shape.bytes)) site.lane_shift = std::countr_zero(shape.bytes);
  if (shape.kind == Shape::Kind::update && !site.ordering.is_strong())
    site.ordering.order = Order::relaxed;
  if (instruction.is(op::mbarrier_init) || (instruction.is(op::store) && site.ordering.signals))
    site.ordering = {};
  site.whole_warp = instruction.op->has(ir::trait::suspends) && !instruction.is(op::mbarrier_test);
  site.whole_warp |= site.ordering.whole_warp;
  site.only_reads_global = instruction.is(op::load) && instruction.space == ir::Space::global &&
                           !site.ordering.is_strong();
  site.only_reads_shared = (instruction.is(op::load) || instruction.is(op::load_matrix)) &&
                           instruction.space == ir::Space::shared;
  site.is_scalar = instruction.is_scalar();
  site.makes_mbarrier = instruction.is(op::mbarrier_init);
  site.polls = kernel.control == ir::Control::lockstep && takes_lock(instruction);
  return site;
}

}  // namespace

Sites::Sites(const ir::Kernel& kernel, bool late_reads) : list(2), first(kernel.code.size()) {
  const bool lockstep = kernel.control == ir::Control::lockstep;
  std::vector<bool> is_read(kernel.registers.size());
  for (const Instruction& instruction : kernel.code)
    for_each_read(instruction, [&](ir::Operand read) { is_read[read.value] = true; });
  used[static_cast<u8>(Channel::plain)] = true;
  for (std::size_t at = 0; at < kernel.code.size(); ++at) {
    const Instruction& instruction = kernel.code[at];
    auto channels = channels_of(kernel, instruction);
    if (!channels) continue;
    if (late_reads && channels->back() == Channel::lds) channels->front() = Channel::lds;
    if (list.size() >= most_sites) {
      fail(ErrorKind::out_of_resources,
           "kernel '{}' has over {} accesses to memory, too many to check; set LANEWISE_CHECK=none",
           kernel.name, most_sites / 2);
    }
    Site site = site_of(kernel, instruction);
    site.only_reads_shared &= !late_reads;
    has_tensor_memory |= instruction.op->name.starts_with("tmem_");
    has_polls |= site.polls;
    listens |= site.ordering.is_strong() && !site.ordering.signals &&
               std::ranges::any_of(instruction.results,
                                   [&](ir::Operand result) { return is_read[result.value]; });
    first[at] = list.size();
    for (const Channel channel : *channels) {
      site.channel = channel;
      site.async_proxy = channel == Channel::bulk_reads || channel == Channel::products ||
                         channel == Channel::signalled;
      used[static_cast<u8>(channel)] = true;
      used[static_cast<u8>(Channel::proxy)] |= site.async_proxy;
      list.push_back(site);
      site.writes = true;
    }
    if ((instruction.is(op::bulk_copy) || instruction.is(op::tensor_copy)) &&
        static_cast<const ir::BulkTransfer&>(*instruction.detail).reduction) {
      list.back().ordering.order = Order::relaxed;
    }
  }
  for (std::size_t at = 0; at < kernel.code.size(); ++at) {
    const Instruction& each = kernel.code[at];
    if (each.is(op::atomic) && ir::Combine{each.variant} == ir::Combine::compare_exchange)
      find_guesses(kernel, at, *this);
  }
  if (lockstep) find_polls(kernel, *this);
}

Layout::Layout(const Sites& sites, const Launch& launch) : sites(sites), list_(sites.list.data()) {
  const u32 lanes = wave_lanes(launch.program.kernel.control), blocks = launch.cluster.volume();
  block_waves = align_up(launch.block.volume(), lanes) / lanes;
  waves = block_waves * blocks;
  for (unsigned channel = 0; channel <= wave_channels; ++channel) {
    first_actor_[channel] = actors;
    if (sites.used[channel]) actors += channel == wave_channels ? mbarriers * blocks : waves;
  }
  // Past these limits clusters share their numbers and time stands still, which can hide a race.
  lane_shift_ = std::bit_width(sites.list.size() - 1);
  actor_shift_ = lane_shift_ + 6;
  cluster_shift_ = actor_shift_ + std::bit_width(actors - 1);
  time_shift_ =
      std::min<int>(cluster_shift_ + std::bit_width(launch.grid.volume() / blocks - 1), 58);
  site_mask_ = low_bits(lane_shift_);
  thread_bits_ = low_bits(time_shift_) & ~u64{site_mask_};
  actor_mask_ = low_bits(cluster_shift_ - actor_shift_);
  cluster_mask = low_bits(time_shift_ - cluster_shift_);
  last_time_ = low_bits(std::min(64 - time_shift_, 31));
}

}  // namespace lanewise::executive::checks
