// The wait states of the CDNA3 and CDNA4 manuals, sections 4.5 and 7.5 or 7.6. Where LLVM leaves
// fewer than a manual asks for, so do these rules.
#include <algorithm>

#include "parser/amdgpu/known_state.h"
#include "parser/amdgpu/timing.h"

namespace lanewise::parser::amdgpu {
namespace {

using ir::Hazard;
using ir::RegisterRun;
using Matrix = Timing::Matrix;
using Unit = Timing::Unit;
using Runs = std::span<const RegisterRun>;

constexpr RegisterRun vcc{code::vcc, 2}, exec{code::exec, 2}, m0{code::m0, 1};

bool overlap(Runs runs, RegisterRun other) {
  return std::ranges::any_of(runs, [&](RegisterRun run) { return run.overlaps(other); });
}

/// Keeps the longest of the waits that apply.
struct Longest : Hazard {
  void add(bool applies, u32 states, const char* why) {
    if (applies && states > wait_states) static_cast<Hazard&>(*this) = {states, why};
  }
};

void after_scalar(Longest& wait, const Timing& a, const Timing& b) {
  wait.add(b.needs_m0 && a.queue == Timing::Queue::none && overlap(a.writes, m0), 1,
           "a write of M0 and its use");
  wait.add(a.is("s_setreg") && (b.is("s_getreg") || b.is("s_setreg")) &&
               a.hardware_register == b.hardware_register,
           2, "a write of a hardware register and the next access to it");
  wait.add(a.is("s_setvskip") && b.is("s_getreg") && b.hardware_register == HardwareField::mode_id,
           2, "s_setvskip and a read of MODE");
  wait.add(a.sets_vskip && b.unit > Unit::scalar, 2,
           "a write of MODE.vskip and a vector instruction");
}

void after_scalar_result(Longest& wait, RegisterRun result, const Timing& b) {
  const bool reads = overlap(b.values, result),
             one_lane = b.is("v_readlane") || b.is("v_writelane");
  wait.add(reads && b.unit == Unit::memory, 5,
           "a vector instruction's scalar result and its use in an access to memory");
  wait.add(reads && b.unit == Unit::vector, 2,
           "a vector instruction's scalar result and its use by another");
  wait.add(one_lane && b.sources[1].overlaps(result), 4,
           "a vector instruction's scalar result and its use to select a lane");
  wait.add(result.overlaps(vcc) && b.is("v_div_fmas"), 4, "a write of VCC and v_div_fmas");
  wait.add((result.overlaps(vcc) || result.overlaps(exec)) && b.unit == Unit::vector &&
               b.reads_zero_flags,
           5, "a vector instruction's write of VCC or EXEC and a use of VCCZ or EXECZ");
  if (!result.overlaps(exec)) return;
  wait.add(b.dpp, 5, "a vector instruction's write of EXEC and a DPP instruction");
  wait.add(one_lane || b.is("v_readfirstlane") || b.is("v_permlane") || b.unit == Unit::matrix, 4,
           "a vector instruction's write of EXEC and an instruction across lanes");
}

void after_vector_result(Longest& wait, const Timing& a, RegisterRun result, const Timing& b) {
  const bool reads = overlap(b.values, result), computes = reads && b.unit == Unit::vector;
  wait.add(computes && b.dpp, 2, "a vector result and its use by a DPP instruction");
  wait.add(computes && b.is("v_permlane"), 2, "a vector result and its use by v_permlane");
  wait.add(computes && (b.is("v_readlane") || b.is("v_readfirstlane")), 1,
           "a vector result and a read of one of its lanes");
  wait.add(computes && a.transcendental && !b.transcendental, 1,
           "a transcendental result and its use by another kind of vector instruction");
  wait.add(computes && a.shifts_result, 1, "a result placed by op_sel or SDWA and its use");
  if (!a.is("v_dot")) {
    wait.add(
        b.unit == Unit::matrix && (reads || (b.is("v_smfmac") && b.writes[0].overlaps(result))), 2,
        "a vector result and its use by a matrix instruction");
  } else if (a.name == b.name) {
    wait.add(overlap(Runs(b.sources).first(2), result), 3, "a dot product and its use as a factor");
  } else {
    wait.add(
        b.unit != Unit::matrix && (reads || (b.unit == Unit::vector && overlap(b.writes, result))),
        3, "a dot product and another use of its register");
  }
}

/// From a matrix result to the next instruction that adds to it.
u32 wait_for_sum(const Timing& a, const Timing& b, bool same_registers, bool newer) {
  const bool narrow = b.matrix == Matrix::narrow;
  if (a.matrix == Matrix::f64) {
    const bool depends = same_registers ? a.name == b.name : !narrow;
    if (a.passes == 2) return depends ? 4 : 0;
    if (same_registers || narrow) return 0;
    return newer ? 17 : 9;
  }
  if (same_registers) return a.passes == 2 ? 2 : 0;
  if (a.matrix == Matrix::f32) return narrow ? 0 : a.passes;
  return a.passes + 1 + (newer && (narrow || a.passes != 2) ? 1 : 0);
}

/// From a matrix result to any other use of it.
u32 wait_for_result(const Timing& a, bool by_memory, bool newer) {
  if (a.matrix == Matrix::f64 && a.passes == 2) return by_memory ? 9 : 6;
  if (a.matrix == Matrix::f64) return by_memory ? 18 : 11 + (newer ? 8 : 0);
  if (a.matrix == Matrix::f32) return a.passes + 2;
  // The manual asks for 20 after 16 passes, but LLVM adds nothing once 19 have gone by.
  return std::min<u32>(a.passes + 3 + (newer && a.passes != 2 ? 1 : 0), 19);
}

void after_matrix(Longest& wait, const Timing& a, const Timing& b, bool newer) {
  const RegisterRun result = a.writes[0];
  if (b.unit == Unit::matrix) {
    const bool sparse = b.is("v_smfmac");
    const RegisterRun sum = sparse ? b.writes[0] : b.sources[2];
    wait.add(sum.overlaps(result), wait_for_sum(a, b, sum == result, newer),
             "a matrix result and a matrix instruction that adds to it");
    wait.add(overlap(Runs(b.sources).first(sparse ? 3 : 2), result),
             wait_for_result(a, false, newer), "a matrix result and its use as a factor");
    return;
  }
  wait.add(overlap(b.reads, result), wait_for_result(a, b.unit != Unit::vector, newer),
           "a matrix result and its use");
  if (b.unit != Unit::vector) return;
  wait.add(overlap(b.writes, result), wait_for_result(a, false, newer && a.matrix != Matrix::f64),
           "a matrix result and another write of its register");
  wait.add(a.matrix == Matrix::narrow && !a.is("v_smfmac") && overlap(b.writes, a.sources[2]),
           a.passes - 1, "a matrix instruction's read of C and a write of that register");
}

}  // namespace

Hazard find_hazard(const Timing& first, const Timing& second, Chip chip) {
  Longest wait;
  if (first.unit == Unit::scalar) after_scalar(wait, first, second);
  if (first.unit == Unit::matrix) after_matrix(wait, first, second, chip == Chip::gfx950);
  if (first.unit == Unit::vector) {
    for (const RegisterRun result : first.writes) {
      result.first < code::vgpr ? after_scalar_result(wait, result, second)
                                : after_vector_result(wait, first, result, second);
    }
  }
  wait.add(second.unit == Unit::vector && overlap(second.writes, first.wide_data), 2,
           "a store of over 8 bytes and a write of its data's register");
  return wait;
}

/// Only the nearest matrix instruction that writes part of an operand counts for that operand.
bool supersedes_hazard(const Timing& between, const Timing& first, const Timing& second) {
  if (between.unit != Unit::matrix || first.unit != Unit::matrix) return false;
  const auto meets_both = [&](RegisterRun operand) {
    return operand.overlaps(first.writes[0]) && operand.overlaps(between.writes[0]);
  };
  return std::ranges::any_of(second.reads, meets_both) ||
         std::ranges::any_of(second.writes, meets_both);
}

u32 hazard_reach(const Timing& first) {
  if (first.unit == Unit::matrix) return Hazard::longest;
  if (first.unit != Unit::vector)
    return first.wide_data.count != 0 || first.is("s_set") || overlap(first.writes, m0) ? 2 : 0;
  if (overlap(first.writes, {0, code::scalar_registers})) return 5;
  return first.is("v_dot") ? 3 : 2;
}

}  // namespace lanewise::parser::amdgpu
