// Hints to the caches. Their operands are checked, and they change no value.
#include <bit>

#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

void prefetch(Context& c) { c.address(0, c.space()); }

/// After `discard` the line may hold anything, so it may as well keep what it has.
void on_line(Context& c) {
  c.address(0, c.space());
  if (c.immediate(1) != 128) c.invalid(c.operand(1), "the size must be 128");
}

/// A policy is opaque, and nothing reads it.
void make_policy(Context& c) { c.ir.assign(c.out(), 0); }

void policy_for_range(Context& c) {
  c.address(1, c.space());
  const Operand primary = c.in(2)[0], total = c.in(3)[0];
  if (primary.is_constant() && total.is_constant() && primary.value > total.value)
    c.invalid(c.operand(2), "the primary size cannot be above the total size");
  make_policy(c);
}

void policy_for_fraction(Context& c) {
  if (c.operand_count() == 2) {
    const Operand fraction = c.in(1)[0];
    if (fraction.is_constant() && fraction.value - 1 >= std::bit_cast<u32>(1.0F))
      c.invalid(c.operand(1), "the fraction must be above 0, and at most 1");
  }
  make_policy(c);
}

void policy_from_property(Context& c) {
  c.in(1);
  make_policy(c);
}

constexpr Form forms[] = {
    {"prefetch {global|local} ~L1|L2", "*", {20, 20}, prefetch},
    {"prefetch {global} ~L2::evict_last|L2::evict_normal", "*", {80, 74}, prefetch},
    {"prefetchu L1", "*", {20, 20}, prefetch},
    {"applypriority {global} L2::evict_normal", "* *", {80, 74}, on_line},
    {"discard {global} L2", "* *", {80, 74}, on_line},
    {"createpolicy range {global} ~$priority ~{L2::evict_first|L2::evict_unchanged} b64",
     "T * u32 u32",
     {80, 74},
     policy_for_range},
    {"createpolicy fractional ~$priority ~{L2::evict_first|L2::evict_unchanged} b64",
     "T f32?",
     {80, 74},
     policy_for_fraction},
    {"createpolicy cvt L2 b64", "T T", {80, 74}, policy_from_property},
};

}  // namespace

std::span<const Form> cache_forms() { return forms; }

}  // namespace lanewise::parser::ptx
