// A kernel descriptor: the 64 bytes that tell the hardware how to start a wave.
#pragma once

#include "lanewise/dispatch_registers.h"
#include "parser/amdgpu/code_object.h"

namespace lanewise::parser::amdgpu {

/// What a scalar register holds when a wave starts.
struct StartValue {
  enum class Kind : u8 {
    constant,
    parameter,    ///< The word at offset `value` of the parameter block.
    address_low,  ///< Of that offset.
    address_high,
    block_id,  ///< On axis `value`.
    wave_in_block,
    workgroup_info,
  };
  u32 number;  ///< The register's operand code.
  Kind kind;
  u32 value = 0;
};

struct Descriptor {
  /// The parameter block holds the kernel's arguments, and then its dispatch packet.
  static constexpr u32 most_kernarg_bytes = 1 << 20, packet_bytes = 64;

  Descriptor(const CodeObject& object, const KernelRecord& record, u64 address);
  /// For bare code. Its parameters are its own address, and then the user SGPRs.
  explicit Descriptor(const DispatchRegisters& registers);

  u64 code_address = 0;
  u32 entry = 0;  ///< Past the code that loads arguments, if they are preloaded.
  u32 shared_bytes = 0, local_bytes = 0;
  u32 packet_offset = 0;
  u32 vgprs = 0, agprs = 0;
  u32 thread_axes = 1;  ///< How many parts of the thread's index v0 holds.
  u32 mode = 0;
  std::vector<StartValue> scalars;
};

/// Gives the kernel its name, parameters and limits.
void describe(ir::Kernel& kernel, const KernelRecord& record, const Descriptor& descriptor);

}  // namespace lanewise::parser::amdgpu
