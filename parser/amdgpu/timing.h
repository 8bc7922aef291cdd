// What the code itself must know of an instruction's timing: its counters and its wait states.
#pragma once

#include <array>
#include <memory>

#include "ir/machine.h"
#include "ir/ordering.h"
#include "parser/amdgpu/operand.h"

namespace lanewise::parser::amdgpu {

/// Registers go by their operand codes.
struct Timing : ir::MachineInstruction {
  enum class Unit : u8 { none, scalar, vector, matrix, memory, shared };
  enum class Matrix : u8 { narrow, f32, f64 };  ///< The manuals' XDL, SGEMM and DGEMM.

  Timing() { wait_states = 0; }
  explicit Timing(const Decoded& instruction);

  [[nodiscard]] bool is(std::string_view prefix) const { return name.starts_with(prefix); }

  std::string_view name;
  Unit unit = Unit::none;
  std::array<ir::RegisterRun, 5> sources{};  ///< By position.
  std::vector<ir::RegisterRun> values;       ///< All that it reads, but for lane masks.
  ir::RegisterRun wide_data;                 ///< Of a store that reads its data late.
  u32 hardware_register = 0;
  u8 passes = 0;
  Matrix matrix = Matrix::narrow;
  bool dpp = false, transcendental = false, shifts_result = false, needs_m0 = false;
  bool reads_zero_flags = false, sets_vskip = false;
};

ir::Hazard find_hazard(const Timing& first, const Timing& second, Chip chip);
bool supersedes_hazard(const Timing& between, const Timing& first, const Timing& second);
u32 hazard_reach(const Timing& first);

/// The machine code of each origin. One that is no instruction is empty.
using Encodings = std::vector<boost::container::static_vector<char, 16>>;
std::unique_ptr<ir::Machine> make_machine(const Encodings& code, Chip chip);

/// What an instruction's cache controls promise.
ir::Ordering ordering_of(const Decoded& instruction);

}  // namespace lanewise::parser::amdgpu
