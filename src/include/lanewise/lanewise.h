// Lanewise's C++ API. Every failure throws lanewise::Error. Handles share what they refer to, keep
// it alive, and are safe to use from several threads.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lanewise/dim3.h"
#include "lanewise/dispatch_registers.h"
#include "lanewise/error.h"
#include "lanewise/finding.h"

namespace lanewise {

namespace detail {
struct DeviceState;
struct ModuleState;
}  // namespace detail

class PrecisionReport;  // In lanewise/precision.h.

struct Settings {
  std::string device = "sm_90";
  unsigned threads = 0;      ///< Host threads for a launch; 0 uses every core.
  std::string vector_level;  ///< "avx512", "avx2" or "portable"; empty picks the host's best.
  /// A block whose loops run more steps than this fails the launch. A step is one op of one wave.
  std::uint64_t step_limit = std::uint64_t{1} << 33;
  std::uint64_t heap_bytes = 8 << 20;  ///< For `malloc` in kernels.
  std::string jit = "auto";            ///< "auto" compiles what is hot; or "off" or "always".
  /// "all", "none", or some of "race", "wait" and "unset" with commas between. Empty means "none".
  std::string checks;
  std::string findings_file;  ///< Each finding is added to this file as a line of JSON.
  std::shared_ptr<PrecisionReport> precision;  ///< If set, it takes in every launch.
  /// The threads whose instructions are printed, such as "0-3,32", or with a block "2,1:5".
  std::string trace;
  std::FILE* trace_file = stderr;
  /// Lets kernels use any memory that the process has mapped, checked only against those mappings.
  bool host_memory = false;

  /// Reads the LANEWISE_ variables. `device` applies if LANEWISE_DEVICE is not set.
  static Settings from_environment(std::string_view device = "sm_90");
};

/// Device memory, zeroed at first. It is host memory too, so nothing needs copying.
/// Dropping the last handle waits for the launches that are running on its device.
class Buffer {
 public:
  [[nodiscard]] std::span<std::byte> bytes() const { return {data_.get(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::uint64_t address() const {
    return reinterpret_cast<std::uint64_t>(data_.get());
  }

  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {reinterpret_cast<T*>(data_.get()), size_ / sizeof(T)};
  }

 private:
  friend class Device;
  friend class Module;
  Buffer(std::shared_ptr<std::byte> data, std::size_t size) : data_(std::move(data)), size_(size) {}

  std::shared_ptr<std::byte> data_;
  std::size_t size_;
};

/// The bytes of one kernel argument. A buffer stands for its address.
class Argument {
 public:
  explicit Argument(std::span<const std::byte> bytes)
      : bytes_(reinterpret_cast<const char*>(bytes.data()), bytes.size()) {}
  Argument(const Buffer& buffer) : Argument(buffer.address()) {}
  template <class T>
    requires std::is_trivially_copyable_v<T> &&
             (!std::convertible_to<T, std::span<const std::byte>>)
  Argument(const T& value)
      : Argument(std::span<const std::byte>(std::as_bytes(std::span(&value, 1)))) {}

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return std::as_bytes(std::span(bytes_));
  }

 private:
  std::string bytes_;
};

struct LaunchShape {
  Dim3 grid;  ///< In blocks.
  Dim3 block;
  std::uint32_t shared_bytes = 0;    ///< Dynamic shared memory.
  std::optional<Dim3> cluster = {};  ///< In blocks. Without it, the kernel's own size applies.
  bool cooperative = false;          ///< All blocks are resident together, for `grid.sync()`.
  /// If given, the launching thread calls it about every 10 ms. Once it returns true, the launch
  /// stops and throws ErrorKind::cancelled; what it throws is passed on. It must free no `Buffer`.
  std::function<bool()> cancelled = {};
};

struct ParameterInfo {
  std::string name;
  std::string type;
  std::uint32_t offset = 0, size = 0;
};

struct KernelInfo {
  std::string name;
  std::vector<ParameterInfo> parameters;
  std::uint32_t shared_bytes = 0;  ///< Static shared memory.
  std::uint32_t local_bytes = 0;
  std::uint32_t max_threads = 0;
  std::optional<Dim3> required_block;
  std::optional<Dim3> required_cluster;
  std::vector<std::string> unsupported;  ///< A diagnostic for each instruction that cannot run.
};

class Kernel {
 public:
  [[nodiscard]] const KernelInfo& info() const;

  /// Each returns when the grid has finished. After a fault the device stays usable.
  void launch(const LaunchShape& shape, const std::vector<Argument>& arguments) const;
  /// Takes the address of each argument, as the driver APIs do.
  void launch_indirect(const LaunchShape& shape, const void* const* arguments) const;
  /// Takes the arguments laid out at their parameters' offsets.
  void launch_packed(const LaunchShape& shape, std::span<const std::byte> arguments) const;

 private:
  friend class Module;
  Kernel(std::shared_ptr<detail::ModuleState> module, std::size_t index)
      : module_(std::move(module)), index_(index) {}

  std::shared_ptr<detail::ModuleState> module_;
  std::size_t index_;
};

/// A parsed module that is not yet on any device.
class Image {
 public:
  /// Tells the kind of module from its content. `name` appears in diagnostics.
  explicit Image(std::string_view content, const std::string& name = "<module>");
  static Image from_file(const std::filesystem::path& path);
  /// For a module whose size only its content tells, as the driver APIs pass it.
  static Image from_address(const void* content);
  /// For AMD machine code with no file around it. Its one kernel, "kernel", takes the address at
  /// which the code lies, and then a 32-bit value for each user SGPR.
  static Image from_machine_code(std::string_view code, std::string_view target,
                                 const DispatchRegisters& registers,
                                 const std::string& name = "<machine code>");

  [[nodiscard]] const std::string& target() const;
  /// An offload bundle describes its first target, and `for_device` gives the module for another.
  [[nodiscard]] std::vector<std::string> other_targets() const;
  [[nodiscard]] Image for_device(std::string_view device) const;
  [[nodiscard]] bool runs_on(std::string_view device) const;
  /// sm_90 if the module runs there, or else the first device that runs it.
  [[nodiscard]] std::string_view default_device() const;
  [[nodiscard]] const std::vector<KernelInfo>& kernels() const;
  [[nodiscard]] std::string print_ir(std::string_view kernel) const;

 private:
  friend class Device;
  friend class Module;
  friend class Kernel;
  friend struct detail::ModuleState;
  struct State;
  Image() = default;
  void adopt(State state);

  std::shared_ptr<const State> state_;
};

class Module {
 public:
  /// Throws if the kernel has an instruction that is not supported.
  [[nodiscard]] Kernel kernel(std::string_view name) const;
  /// The memory of a variable that the module defines.
  [[nodiscard]] Buffer variable(std::string_view name) const;

 private:
  friend class Device;
  explicit Module(std::shared_ptr<detail::ModuleState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::ModuleState> state_;
};

struct DeviceInfo {
  std::string_view name;
  bool is_amd = false;
  unsigned version = 0;            ///< 90 for sm_90, 942 for gfx942.
  std::uint32_t shared_bytes = 0;  ///< The most that one block can have.
  std::uint32_t processors = 0;
  std::uint64_t memory_bytes = 0;
};

enum class Permission : std::uint8_t { read_write, read_only };

class Device {
 public:
  explicit Device(const Settings& settings = Settings::from_environment());

  [[nodiscard]] DeviceInfo info() const;
  [[nodiscard]] std::uint64_t bytes_in_use() const;

  /// `name` appears in diagnostics; without one, allocations are numbered.
  [[nodiscard]] Buffer allocate(std::size_t bytes, std::string name = {}) const;
  /// Makes the caller's memory an allocation, with exact bounds, for as long as the result lives.
  /// Ranges may repeat or overlap: those that overlap count as one, writable if any of them is.
  [[nodiscard]] Buffer borrow(std::span<std::byte> memory, std::string name = {},
                              Permission permission = Permission::read_write) const;
  /// The bytes at a device address. Throws unless they lie in one allocation.
  [[nodiscard]] std::span<std::byte> memory_at(std::uint64_t address, std::size_t bytes) const;

  [[nodiscard]] Module load(const Image& file) const;

 private:
  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace lanewise
