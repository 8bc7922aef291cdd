// Lowers one kernel, with every function that it can reach.
#pragma once

#include "parser/amdgpu/context.h"
#include "parser/amdgpu/flow.h"
#include "parser/amdgpu/timing.h"

namespace lanewise::parser::amdgpu {

class KernelLowering {
 public:
  /// Scalar registers beyond those that have operand codes.
  static constexpr u32 spare = code::scalar_registers, scc = spare + 2, mode = scc + 1;
  static constexpr u32 scalar_count = mode + 1;

  KernelLowering(const CodeObject& source, const KernelRecord& record, const Descriptor& start,
                 const Flow& flow, ir::Kernel& target);
  void run();

  /// The pinned scalars are the kernel's first registers, so that a pair can be a mask.
  static Operand scalar(u32 number) { return {Operand::Kind::scalar, number}; }
  /// The register, or something that holds the same and never changes during a launch.
  Operand read_scalar(u32 number);
  Operand parameter(u32 offset);
  [[nodiscard]] Operand lane_id() const { return lane_id_; }
  Value address(KnownWord::Base base, u32 offset);
  /// A VGPR or AGPR by its operand code.
  Operand vector(u32 operand);

  Operand label(u32 address);
  /// Jumps to the code at an address that is known only at run time.
  void jump_to(const Value& address);

  ir::Kernel& kernel;
  const CodeObject& object;
  const Descriptor& descriptor;
  KnownState state;  ///< Before the instruction that is being lowered.

 private:
  void start_wave();
  Operand start_value(const StartValue& start);
  void lower_instruction(const Decoded& instruction, u32 address);
  void dispatch(std::span<const u32> targets, Operand missing);
  void finish_computed_jumps(Operand dispatcher);
  void set_origin(const std::string& text, u32 address);

  const Flow& flow_;
  ir::Builder scalar_;
  std::array<Operand, 512> vectors_{};
  std::map<u32, Operand> labels_, parameters_;
  std::optional<Operand> dispatcher_;
  Operand lane_id_;
  Encodings encodings_;
};

}  // namespace lanewise::parser::amdgpu
