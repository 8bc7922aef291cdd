// How checks, reports and traces watch a kernel run. A program is built for its observers, with a
// step around each instruction that one of them wants, so any other program pays nothing.
//
// An `Observer` belongs to one program, an `Observation` to one launch of it, and a `Watcher` to
// one `Cluster`, which is to say to one host thread at a time.
#pragma once

#include <memory>
#include <vector>

#include "executive/interpreter/frame.h"
#include "lanewise/finding.h"

namespace lanewise::ir {
struct Kernel;
}

namespace lanewise::executive {

class Cluster;
struct Program;

/// Bytes that one lane's part of an op reads or writes.
struct Touch {
  enum class Memory : u8 { global, shared, local, tensor };

  Memory memory;
  bool writes;
  unsigned lane;
  const std::byte* host;
  u64 bytes;
};

/// Tells the watchers, if there are any, of an access that its op's inputs do not spell out as an
/// address: that of a bulk copy, of a matrix descriptor or of a buffer resource.
void note_touch(const Frame& frame, const Touch& touch);
[[nodiscard]] bool is_watched(const Frame& frame);

/// A frame's active lanes are those that pass the instruction's guard. If none does there is no
/// call, but a `jump` shows all its lanes. Each call runs with the default rounding.
class Watcher {
 public:
  virtual ~Watcher() = default;

  /// The blocks of the cluster with this rank in the grid have their places, and have not yet run.
  virtual void start(u64 /*rank*/) {}
  /// Lanes that meet at a collective or a barrier may each come on their own, before and after it.
  /// Other waves may run between the two calls only if the op `suspends`.
  virtual void before(const Frame& /*frame*/) {}
  virtual void after(const Frame& /*frame*/) {}

  // Every watcher hears of these. The cluster's barrier has the number `ClusterBarrier::number`.
  virtual void arrived(const Frame& /*frame*/, u32 /*barrier*/) {}
  /// `waiting` has a bit for each wave that goes on. With `whole`, it counted all of the block.
  virtual void barrier_completed(Block& /*block*/, u32 /*barrier*/, u32 /*waiting*/,
                                 bool /*whole*/) {}
  virtual void cluster_barrier_completed() {}
  virtual void touched(const Frame& /*frame*/, const Touch& /*touch*/) {}
  virtual void mbarrier_changed(const Frame& /*frame*/, const std::byte* /*mbarrier*/,
                                bool /*completed*/) {}
};

class Observation {
 public:
  virtual ~Observation() = default;

  /// Several threads may call this at once.
  virtual std::unique_ptr<Watcher> watch(Cluster& cluster) = 0;
  /// The launch has ended, perhaps with a fault, and its watchers are gone. A finding fails it.
  virtual std::vector<Finding> finish() { return {}; }
};

struct Interest {
  bool before = false;
  bool after = false;  ///< There is no call after a branch that is taken.
  /// For an op that all live lanes must reach together: they gather first, and come as one.
  bool whole_wave = false;
};

class Observer {
 public:
  virtual ~Observer() = default;

  /// By default the program is simplified, and what moves to its prologue is not shown.
  enum class Fidelity : u8 {
    simplified,
    no_prologue,  ///< Each instruction runs where it stands. Copies and unused results still go.
    source,       ///< Each source instruction also keeps its ops and its results.
  };
  [[nodiscard]] virtual Fidelity fidelity() const { return Fidelity::simplified; }

  /// May add `mark` ops to the final code, before any observer plans.
  virtual void adapt(ir::Kernel& /*kernel*/) {}
  /// What it wants of each instruction of the final code. Labels and `poll` are never shown.
  virtual std::vector<Interest> plan(const ir::Kernel& kernel) = 0;
  /// The program now has its steps and its layout.
  virtual void encoded(const Program& /*program*/) {}
  /// Several threads may call this at once.
  [[nodiscard]] virtual std::unique_ptr<Observation> begin(const Launch& launch) const = 0;
};

/// The steps that call a watcher. Operands: its number, and the distance to the step it is shown.
namespace observe {
void before(const Step* step, std::byte* registers, u64 active, Wave& wave);
void before_whole_wave(const Step* step, std::byte* registers, u64 active, Wave& wave);
void after(const Step* step, std::byte* registers, u64 active, Wave& wave);
}  // namespace observe

/// Calls `run`, which runs the grid, between the `begin` and the `finish` of each observer.
void run_observed(const Launch& launch, void (*run)(const Launch&));

}  // namespace lanewise::executive
