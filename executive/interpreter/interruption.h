// Tells the threads of a launch when to give up.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "executive/interpreter/launch.h"

namespace lanewise::executive {

/// The launching thread makes it. Only that thread asks `Launch::cancelled`, once in each interval.
class Interruption {
 public:
  static constexpr std::chrono::milliseconds interval{10};

  explicit Interruption(const Launch& launch) : launch_(launch) {}

  /// A block has faulted, so blocks that still loop may be waiting for it in vain.
  void abandon() { abandoned_ = true; }
  [[nodiscard]] bool abandoned() {
    return cancelled() || abandoned_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] bool cancelled() noexcept {
    if (cancelled_.load(std::memory_order_relaxed)) return true;
    if (launch_.cancelled == nullptr || std::this_thread::get_id() != owner_) return false;
    const Clock::time_point now = Clock::now();
    if (last_asked_ == Clock::time_point{}) last_asked_ = now;
    if (now - last_asked_ < interval) return false;
    try {
      if ((*launch_.cancelled)())
        fail(ErrorKind::cancelled, "kernel '{}' was cancelled", launch_.program.kernel.name);
    } catch (...) {
      cause_ = std::current_exception();
      cancelled_ = true;
    }
    last_asked_ = Clock::now();
    return cancelled_;
  }

  void throw_if_cancelled() const {
    if (cause_) std::rethrow_exception(cause_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Launch& launch_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point last_asked_;
  std::atomic<bool> abandoned_ = false, cancelled_ = false;
  std::exception_ptr cause_;
};

}  // namespace lanewise::executive
