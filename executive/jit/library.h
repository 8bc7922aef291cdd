// What the executive asks of liblanewise_jit.so, which is built from compiler/ and holds LLVM.
#pragma once

#include <ctime>
#include <memory>

#include "executive/jit/profile.h"

namespace lanewise::executive::jit {

/// A model of the costs, in seconds. Decisions rest on it, so that a busy host does not sway them.
namespace cost {
constexpr double load = 10e-3;  ///< Of the library, once a process.
constexpr double batch = 1e-3;  ///< Each time it compiles anything.
constexpr double trace = 1e-3;
// For a wave that fills four of the host's vectors:
constexpr double operation = 0.12e-3;       ///< Compiling one,
constexpr double loop_operation = 0.04e-3;  ///< or one in a loop, which saves fewer registers.
constexpr double saved_each_step = 4e-9;    ///< What each run of a compiled step saves.
}  // namespace cost

inline double seconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

struct Request {
  Profile& profile;
  numerics::VectorLevel level;
  bool everything;  ///< Whatever it costs, and even code that no sample has met.
  double runs;      ///< How many future runs of a step each sample stands for.
  double budget;    ///< The most seconds to spend.
};

/// Sets `compiled` in the sites that it finds worth it, and returns the owner of their code.
using Compile = std::shared_ptr<void>(const Request& request);

}  // namespace lanewise::executive::jit

extern "C" [[gnu::visibility("default")]] lanewise::executive::jit::Compile* const lanewise_jit;
