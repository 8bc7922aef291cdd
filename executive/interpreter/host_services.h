// The host's side of ROCm's device libraries: two ways to print, `malloc` and the grid's barrier. A
// kernel can write anything into these buffers, so nothing that is read from them is trusted.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include "executive/interpreter/frame.h"
#include "executive/memory/slab_heap.h"
#include "ir/host_services.h"

namespace lanewise::executive {

/// Lives as long as one launch.
class HostServices {
 public:
  /// Allocates the buffers that the kernel asks for, and puts their addresses among its parameters.
  /// `waves` is the most that can be resident at once. `cooperating_blocks` is 0 in a plain launch.
  HostServices(const ir::HostServices& wanted, GlobalMemory& memory, SlabHeap& heap,
               std::span<std::byte> parameters, u64 waves, u32 cooperating_blocks);
  HostServices(const HostServices&) = delete;
  HostServices& operator=(const HostServices&) = delete;
  /// Prints what buffered `printf` wrote, also after a fault.
  ~HostServices();

  /// Answers the hostcalls that are waiting.
  void serve(const Frame& frame);

 private:
  struct Hostcalls;

  void answer(u32 service, std::span<u64, 8> slot);
  void append_to_message(std::span<u64, 8> slot);
  void print_buffered() const;

  const ir::HostServices& wanted_;
  GlobalMemory& memory_;
  SlabHeap& heap_;
  u64 packets_;  ///< A power of two.
  u64 hostcall_buffer_ = 0, printf_buffer_ = 0, grid_buffer_ = 0;
  std::mutex lock_;
  std::map<u64, std::string> messages_;  ///< Those that lanes have begun, by number.
  u64 last_message_ = 0, message_bytes_ = 0;
};

}  // namespace lanewise::executive
