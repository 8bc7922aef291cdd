// Other host threads for a launch.
#pragma once

#include <oneapi/tbb/task_group.h>
#include <pthread.h>

#include <optional>
#include <thread>
#include <vector>

namespace lanewise::executive {

/// They come from oneTBB's pool. A forked child has that pool's state but not its threads, and
/// perhaps a lock that one of them held, so there each is a new thread. So it is under TSan, which
/// cannot see how the pool hands work over.
class Helpers {
 public:
  Helpers() {
#if !__has_feature(thread_sanitizer)
    if (!forked) pool_.emplace();
#endif
  }

  /// The work must not throw.
  template <class Work>
  void run(Work work) {
    pool_ ? pool_->run(work) : void(threads_.emplace_back(work));
  }

  void wait() {
    if (pool_) pool_->wait();
    threads_.clear();
  }

 private:
  static inline bool forked = pthread_atfork(nullptr, nullptr, [] { forked = true; }) != 0;

  std::optional<tbb::task_group> pool_;
  std::vector<std::jthread> threads_;
};

}  // namespace lanewise::executive
