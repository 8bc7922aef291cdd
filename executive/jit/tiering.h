// Decides when a program is sampled and compiled, and swaps its steps' handlers as it runs.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "executive/jit/profile.h"

namespace lanewise::executive::jit {

/// With `always`, all code is compiled before it first runs, and again once it has been sampled.
enum class Mode : u8 { automatic, off, always };

/// Throws if there is no such mode, or if it needs a library that is missing.
Mode find_mode(std::string_view name);

/// Lets the JIT work on a program that has not yet run, if the mode and the vector level allow.
void attach(Program& program, numerics::VectorLevel level, Mode mode);

class Tiering {
 public:
  Tiering(const Program& program, numerics::VectorLevel level, bool always);
  ~Tiering();

  /// Any thread reports the steps it has run, and those it expects its launch to have left.
  void note_work(u64 done, u64 ahead) {
    const u64 total = work_.fetch_add(done, std::memory_order_relaxed) + done;
    if (total + ahead >= next_.load(std::memory_order_relaxed)) advance(total, ahead);
  }

 private:
  static void sample(const Step* step, std::byte* registers, u64 active, Wave& wave);
  Handler record(const Frame& frame);

  void advance(u64 total, u64 ahead);
  void compile(u64 total, u64 ahead);
  /// Gives every step this handler, or with null the best that it has.
  void install(Handler handler);

  const Program& program_;
  const numerics::VectorLevel level_;
  const bool always_;
  std::atomic<u64> work_ = 0, next_;
  std::atomic<std::thread::id> sampler_;  ///< The one thread that records.

  // These belong to the thread that has set `busy_`.
  std::atomic_flag busy_;
  std::optional<Profile> profile_;
  std::vector<std::shared_ptr<void>> code_;  ///< Replaced code stays, since a thread may be in it.
  bool sampling_ = false;
  u64 samples_left_ = 0, give_up_at_ = 0, rest_until_ = 0;
};

}  // namespace lanewise::executive::jit
