// Runs small kernels for tests.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "ir/base.h"
#include "lanewise/lanewise.h"

namespace lanewise::testing {

/// A device of this model, with the rest of its settings from the environment.
Device make_device(std::string_view model = "sm_90");

template <class T>
Buffer upload(const Device& device, const std::vector<T>& values) {
  const Buffer buffer = device.allocate(values.size() * sizeof(T));
  std::ranges::copy(values, buffer.as<T>().begin());
  return buffer;
}

template <class T = u32>
std::vector<T> download(const Buffer& buffer) {
  return {buffer.as<T>().begin(), buffer.as<T>().end()};
}

/// A kernel `k(out, in)` around some PTX. The body starts with %out and %in holding the two
/// addresses, %i the thread's index in a 1-D grid, and %r0 its word of `in`. It has registers
/// %p0-7, %h0-7 (16 bits), %r0-31 and %d0-15 (64 bits). At its end %r1 is stored to out[%i].
struct PtxKernel {
  std::string body;
  std::string before = {};  ///< Goes ahead of the kernel, at module scope.
  std::string target = "sm_90a";
  std::string device = "sm_90";

  [[nodiscard]] std::string text() const;
  /// Runs one thread for each input, in blocks of `block` threads or else in one block.
  [[nodiscard]] std::vector<u32> run(const std::vector<u32>& inputs, u32 block = 0) const;
};

/// 0, 1, 2 and so on, or what `value` makes of each of them.
std::vector<u32> sequence(u32 count, const std::function<u32(u32)>& value = std::identity{});

/// Matches a callable that throws an Error of this kind, whose message has all of the parts.
::testing::Matcher<std::function<void()>> Fails(ErrorKind kind,
                                                const std::vector<std::string>& parts = {});

}  // namespace lanewise::testing
