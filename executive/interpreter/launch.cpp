#include "executive/interpreter/launch.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "executive/interpreter/cluster.h"
#include "executive/interpreter/float_state.h"
#include "executive/interpreter/helpers.h"
#include "executive/interpreter/interruption.h"
#include "executive/interpreter/observer.h"

namespace lanewise::executive {
namespace {

/// Below this many bytes of steps, waking another thread takes longer than the work.
constexpr u64 least_parallel_work = 1 << 20;

/// Hands out clusters in order, so that a block may wait for any block before it.
class Grid {
 public:
  explicit Grid(const Launch& launch)
      : launch_(launch),
        clusters_(launch.grid.volume() / launch.cluster.volume()),
        threads_(std::min<u64>(launch.threads, clusters_)) {
    const u64 waves = launch.block.volume() / wave_lanes(launch.program.kernel.control) + 1;
    const u64 work = std::min(launch.grid.volume(), least_parallel_work) * waves *
                     launch.program.steps.size() * sizeof(u64);
    if (!launch.program.has_loops && work < least_parallel_work) threads_ = 1;
  }

  void run() {
    if (threads_ == 1) {
      work();
    } else {
      Helpers helpers;
      for (u64 i = 1; i < threads_; ++i) helpers.run([this] { help(); });
      work();
      if (launch_.cancelled != nullptr) watch_helpers();
      helpers.wait();
    }
    interruption_.throw_if_cancelled();
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  void help() noexcept {
    ++busy_helpers_;
    work();
    const std::scoped_lock lock(helpers_lock_);
    if (--busy_helpers_ == 0) helpers_done_.notify_one();
  }

  /// Only the launching thread can cancel, so it must stay awake. Helpers that have yet to start
  /// will find no work.
  void watch_helpers() {
    const auto done = [this] {
      std::unique_lock lock(helpers_lock_);
      return helpers_done_.wait_for(lock, Interruption::interval,
                                    [this] { return busy_helpers_ == 0; });
    };
    while (!done() && !interruption_.cancelled()) {
    }
  }

  void work() noexcept {
    // Batches keep threads from sharing the counter and the cache lines that blocks write.
    const u64 batch = std::bit_floor(std::clamp<u64>(clusters_ / (threads_ * 32), 1, 64));
    u64 rank = next_.fetch_add(batch);
    if (rank >= clusters_) return;
    try {
      const DefaultFloatState float_state;
      Cluster cluster(launch_);
      const auto may_run = [&] {
        return rank < first_fault_.load(std::memory_order_relaxed) && rank < clusters_;
      };
      const auto ends_batch = [&] { return ((rank + 1) & (batch - 1)) == 0; };
      const auto advance = [&] { rank = ends_batch() ? next_.fetch_add(batch) : rank + 1; };
      cluster.take_unstarted = [&]() -> std::optional<u64> {
        if (interruption_.cancelled()) return std::nullopt;
        advance();
        return may_run() ? std::optional(rank) : std::nullopt;
      };
      for (; may_run(); advance()) {
        cluster.run(rank, interruption_);
        // A cluster that looped may have been stopped. Short ones are too short to read a clock.
        if ((ends_batch() || cluster.steps() > Wave::turn_steps) && interruption_.cancelled())
          return;
      }
    } catch (...) {
      const std::scoped_lock lock(fault_lock_);
      if (rank < first_fault_) {
        first_fault_ = rank;
        fault_ = std::current_exception();
      }
      interruption_.abandon();
    }
  }

  const Launch& launch_;
  u64 clusters_, threads_;
  std::atomic<u64> next_ = 0, first_fault_ = ~u64{0};
  std::atomic<u64> busy_helpers_ = 0;
  Interruption interruption_{launch_};
  std::mutex fault_lock_, helpers_lock_;
  std::condition_variable helpers_done_;
  std::exception_ptr fault_;
};

/// Keeps every cluster resident. They run round by round, so that each makes progress however few
/// host threads turn up.
class CooperativeGrid {
 public:
  explicit CooperativeGrid(const Launch& launch)
      : launch_(launch), members_(launch.grid.volume() / launch.cluster.volume()) {}

  void run() {
    const std::size_t threads = std::min<std::size_t>(launch_.threads, members_.size());
    Interruption interruption(launch_);
    const auto take_share = [&](std::size_t thread) {
      const DefaultFloatState float_state;
      for (std::size_t rank = thread; rank < members_.size(); rank += threads) take_round(rank);
    };
    Helpers helpers;
    do {
      for (std::size_t i = 1; i < threads; ++i) helpers.run([&, i] { take_share(i); });
      take_share(0);
      helpers.wait();
    } while (!interruption.cancelled() && goes_on());
    interruption.throw_if_cancelled();
  }

 private:
  struct Member {
    std::unique_ptr<Cluster> cluster;
    bool running = true;
    std::exception_ptr fault;
  };

  void take_round(std::size_t rank) noexcept {
    Member& member = members_[rank];
    try {
      if (!member.cluster) {
        member.cluster = std::make_unique<Cluster>(launch_);
        member.cluster->start(rank);
      }
      member.running = member.running && member.cluster->take_round();
    } catch (...) {
      member.fault = std::current_exception();
    }
  }

  [[nodiscard]] bool goes_on() const {
    u64 steps = 0;
    for (const Member& member : members_) {
      if (member.fault) std::rethrow_exception(member.fault);
      steps += member.cluster->steps();
    }
    const auto running = std::ranges::find_if(members_, &Member::running);
    if (running == members_.end()) return false;
    if (steps > launch_.step_limit) running->cluster->fail_step_limit();
    return true;
  }

  const Launch& launch_;
  std::vector<Member> members_;
};

void run_grid(const Launch& launch) {
  launch.grid_workspace != 0 ? CooperativeGrid(launch).run() : Grid(launch).run();
}

}  // namespace

u64 next_launch_id() {
  static std::atomic<u64> count = 0;
  return ++count;
}

void run(const Launch& launch) {
  const auto allocations = launch.memory.hold();
  launch.program.observers.empty() ? run_grid(launch) : run_observed(launch, run_grid);
}

}  // namespace lanewise::executive
