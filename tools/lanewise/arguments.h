// Turns the command line's arguments into a kernel's, and keeps the buffers that they make.
#pragma once

#include <deque>

#include "lanewise/lanewise.h"
#include "source.h"

namespace lanewise::command {

struct NamedBuffer {
  std::string name;    ///< As the user gave it, or else "argN".
  std::string number;  ///< The position of its argument, if it is one.
  Array array;
  Buffer memory;
  bool changed = false;

  /// Copies the device's memory to the array, and notes whether that changed it.
  void refresh();
};

class Arguments {
 public:
  Arguments(Device device, u64 seed) : device_(std::move(device)), seed_(seed) {}

  /// Checks each argument against its parameter.
  std::vector<Argument> bind(const KernelInfo& kernel, const std::vector<std::string>& texts);
  /// Gives one of the module's variables a type, and perhaps values.
  void add_variable(const Module& module, std::string_view text);

  /// Takes a name or a position. Throws, listing the buffers, if there is no such buffer.
  [[nodiscard]] const NamedBuffer& buffer(std::string_view name) const;
  std::deque<NamedBuffer>& buffers() { return buffers_; }
  [[nodiscard]] const std::deque<NamedBuffer>& buffers() const { return buffers_; }

 private:
  std::string bind_one(const ParameterInfo& parameter, std::size_t index, std::string_view text);
  std::string bind_fields(std::size_t index, std::string_view text);
  /// Returns the bytes of the new buffer's address.
  std::string allocate(const Source& source, std::string name, std::string number);
  void add(NamedBuffer buffer);
  u64 next_seed() { return seed_ * 1024 + buffers_.size(); }

  Device device_;
  u64 seed_;
  std::deque<NamedBuffer> buffers_;
};

/// Runs `work`, and puts `place` before the message of an error from it.
template <class Work>
auto at_place(std::string_view place, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", place, error.what());
  }
}

}  // namespace lanewise::command
