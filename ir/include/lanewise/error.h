#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace lanewise {

enum class ErrorKind : std::uint8_t {
  invalid_value,        ///< A bad argument or setting.
  invalid_ptx,          ///< PTX that the vendor's assembler would refuse.
  invalid_image,        ///< A malformed code object or AMD assembly text.
  wrong_target,         ///< A module that this device cannot load.
  unsupported,          ///< Legal on the GPU, but not implemented here.
  not_found,            ///< No such kernel or variable.
  out_of_memory,        ///< An allocation was refused.
  out_of_resources,     ///< A launch needs more than the device has.
  invalid_cluster,      ///< A cluster size that the kernel, the grid or the device rules out.
  grid_too_large,       ///< The blocks of a cooperative launch cannot all be resident.
  illegal_address,      ///< An access outside every allocation.
  misaligned_address,   ///< An access that breaks its instruction's alignment.
  illegal_instruction,  ///< An instruction run with operands or lanes that its manual forbids.
  stack_overflow,       ///< A thread ran out of call stack.
  assertion,            ///< A device-side assertion failed.
  trap,                 ///< The kernel trapped.
  deadlock,             ///< Every wave waits, and none can release another.
  step_limit,           ///< A block ran past the step limit.
  finding,              ///< An optional check found a fault, such as a race.
  cancelled,            ///< The caller stopped the launch.
  internal,             ///< A fault in Lanewise itself.
};

/// The one exception that Lanewise throws. `what()` is a complete diagnostic.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace lanewise
