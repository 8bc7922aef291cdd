#include "executive/jit/profile.h"

#include "executive/interpreter/frame.h"
#include "executive/interpreter/handlers/control.h"
#include "executive/numerics/format.h"

namespace lanewise::executive::jit {
namespace {

Site::Kind kind_of(Handler handler) {
  if (handler == control::clear) return Site::Kind::clear;
  if (handler == control::join) return Site::Kind::join;
  if (handler == control::narrow) return Site::Kind::narrow;
  if (handler == control::widen) return Site::Kind::widen;
  const bool own = handler == control::stop || handler == control::set_rounding;
  return own ? Site::Kind::other : Site::Kind::instruction;
}

/// How many of the first inputs may be an address, or go into one.
std::size_t index_inputs(const Site& site) {
  const ir::Instruction& source = *site.source;
  if (site.kind != Site::Kind::instruction || source.is_scalar()) return 0;
  if (source.space != ir::Space::none) return std::min<std::size_t>(source.inputs.size(), 2);
  return is_float(source.type) || source.inputs.size() > 6 ? 0 : source.inputs.size();
}

bool reads_nan(const Frame& frame, const ir::Instruction& source) {
  if (!source.op->has(ir::trait::rounds) || !is_float(source.type)) return false;
  const numerics::Format& format = *numerics::find_format(name(element(source.type)));
  const auto is_nan = [&](u64 bits) {
    return (bits & format.magnitude_mask()) > format.largest_finite() + 1;
  };
  for (unsigned i = 0; i + words(source.type) <= source.inputs.size(); i += words(source.type)) {
    for (const unsigned lane : frame.lanes()) {
      const u64 value = words(source.type) == 2 ? frame.pair(i, lane) : frame.words(i)[lane];
      if (is_nan(value) || (is_packed(source.type) && is_nan(value >> 16))) return true;
    }
  }
  return false;
}

}  // namespace

void Pattern::add(const u32* words, u64 active) {
  if (varies || active == 0 || (known != 0 && (known & active) == 0)) return;
  const unsigned anchor = *SetBits{known == 0 ? active : known & active};
  example = words[anchor] - offsets[anchor];
  for (const unsigned lane : SetBits{active & ~known}) offsets[lane] = words[lane] - example;
  for (const unsigned lane : SetBits{active & known})
    varies |= offsets[lane] != words[lane] - example;
  known |= active;
}

Profile::Profile(const Program& program)
    : program(program),
      ranges(live_ranges(program.kernel.code, program.kernel.registers)),
      indices_(program.steps.size()) {
  for (u32 offset = 0; offset < program.steps.size() * sizeof(u64);) {
    const Step* step = program.step_at(offset);
    indices_[offset / sizeof(u64)] = sites.size();
    sites.push_back(
        {step, step->handler, kind_of(step->handler), &program.kernel.code[step->instruction]});
    offset += step->size;
  }
}

void Profile::record(Site& site, const Frame& frame) {
  const u64 active = frame.active;
  const Wave& wave = frame.wave;
  if (previous_.wave == &wave && previous_.active == active)
    ++(previous_.site + 1 == &site ? previous_.site->straight : previous_.site->taken);
  previous_ = {&site, &wave, active};
  work += site.kind == Site::Kind::instruction ? weight(*site.source) : 1;
  site.full += active == low_bits(wave.lanes) ? 1 : 0;
  const bool new_lanes = (active & ~site.lanes) != 0;
  site.lanes |= active;
  // A prime stride meets every wave of a block.
  ++site.count;
  if (site.count > 8 && site.count % 13 != 0 && !new_lanes) return;
  site.met_nan |= site.kind == Site::Kind::instruction && reads_nan(frame, *site.source);
  site.inputs.resize(index_inputs(site));
  for (unsigned i = 0; i < site.inputs.size(); ++i) {
    if (site.source->inputs[i].kind == ir::Operand::Kind::lane)
      site.inputs[i].add(frame.words(i), active);
  }
}

}  // namespace lanewise::executive::jit
