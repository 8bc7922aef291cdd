#include "executive/jit/compiler/reach.h"

#include "executive/interpreter/wave.h"

namespace lanewise::executive::jit {
namespace {

ir::Space space_of(const Site& site) {
  if (site.source->space != ir::Space::generic) return site.source->space;
  const ir::Operand high = site.source->inputs[1];
  const u32 sampled = site.inputs.empty() ? 0 : site.inputs[1].example;
  const u64 window = u64{high.is_constant() ? high.value : sampled} << 32;
  if (window == ir::shared_window) return ir::Space::shared;
  return window == ir::local_window ? ir::Space::local : ir::Space::global;
}

/// True if each group's lanes lie within a few vectors, and those of a store do not overlap.
bool can_shuffle(const Reach& reach, unsigned lanes) {
  for (unsigned first = 0; first < lanes; first += Reach::group) {
    const u64 group = reach.lanes & low_bits(Reach::group) << first;
    if (group == 0) continue;
    const auto [begin, end] = reach.span(group);
    if (end - begin > Reach::group * std::max(reach.element * 4, reach.bytes())) return false;
    for (const unsigned a : SetBits{group}) {
      if (reach.offset(a) % reach.element != 0) return false;
      for (const unsigned b : SetBits{reach.writes ? group & low_bits(a) : 0}) {
        if (std::abs(reach.offset(a) - reach.offset(b)) < reach.bytes()) return false;
      }
    }
  }
  return true;
}

bool is_aligned(const Reach& reach, u32 alignment) {
  u64 bits = 0;
  for (const unsigned lane : SetBits{reach.lanes}) bits |= reach.offset(lane);
  return bits % alignment == 0;
}

}  // namespace

std::pair<s64, s64> Reach::span(u64 among) const {
  std::pair ends(s64{1} << 40, -(s64{1} << 40));
  for (const unsigned lane : SetBits{lanes & among})
    ends = {std::min(ends.first, offset(lane)), std::max(ends.second, offset(lane) + bytes())};
  return ends;
}

bool Reach::dense(unsigned size, unsigned wave) const {
  for (unsigned lane = 0; lane < wave; ++lane) {
    if (offset(lane) != offset(lane - lane % size) + lane % size * bytes()) return false;
  }
  return lanes == low_bits(wave);
}

std::optional<Reach> reach_of(const Site& site, unsigned lanes) {
  const ir::Instruction& source = *site.source;
  const bool writes = source.op->name == "store", scalar = source.is_scalar();
  Reach reach{
      .way = Reach::Way::scattered,
      .space = space_of(site),
      .writes = writes,
      .element = bits(source.type) / 8,
      .count = static_cast<unsigned>(writes ? source.inputs.size() - 4 : source.results.size()),
      .lanes = low_bits(lanes),
      .whole = writes && mostly(site.full, site.count)};
  if (!std::has_single_bit(reach.count) || reach.count > (scalar ? 16U : 4U)) return {};
  if (scalar && (source.space != ir::Space::global || source.type != ir::Type::u32)) return {};

  const auto is_lane = [&](unsigned input) {
    return source.inputs[input].kind == ir::Operand::Kind::lane;
  };
  const auto steady = [&](unsigned input) {
    return !is_lane(input) || (!site.inputs.empty() && site.inputs[input].steady());
  };
  if (steady(0) && steady(1) && (!is_lane(1) || offsets_of(site.inputs[1], lanes).empty())) {
    if (is_lane(0)) reach.offsets = offsets_of(site.inputs[0], lanes);
    if (!scalar && site.lanes != 0) reach.lanes = site.lanes;
    if (reach.space == ir::Space::local) {
      reach.way = Reach::Way::local;
      return reach.offsets.empty() && reach.element == 4 ? std::optional(reach) : std::nullopt;
    }
    if (!is_aligned(reach, source.inputs[3].value)) return {};
    reach.way = can_shuffle(reach, lanes) ? Reach::Way::shuffled : Reach::Way::spaced;
  }
  // AVX2 cannot mask a store of less than words, and other threads may own the bytes between.
  const bool unmaskable = writes && reach.element < 4 && reach.space == ir::Space::global;
  if (unmaskable && !(reach.whole && reach.dense(Reach::group, lanes))) return {};
  if (reach.way == Reach::Way::shuffled) return reach;
  const bool gathers = !writes && reach.bytes() == 4 && reach.space != ir::Space::local;
  return gathers ? std::optional(reach) : std::nullopt;
}

}  // namespace lanewise::executive::jit
