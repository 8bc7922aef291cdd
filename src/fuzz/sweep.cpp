// Shares a shard's batches among threads.
#include <oneapi/tbb/info.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <thread>

#include "executive/interpreter/float_state.h"
#include "lanewise/lanewise.h"
#include "src/fuzz/explain.h"
#include "src/fuzz/judge.h"

namespace lanewise::fuzz {
namespace {

constexpr u32 most_per_thread = 1024, most_shards = 1 << 20;

u32 common_group(std::span<const Subject> subjects) {
  u64 group = 1;
  for (const Subject& subject : subjects) group = std::lcm(group, u64{subject.call.per_thread});
  if (group == 0 || group > most_per_thread)
    fail(ErrorKind::invalid_value, "a thread converts from 1 to {} elements", most_per_thread);
  return group;
}

class Sweep {
 public:
  Sweep(const Plan& plan, std::span<const Subject> subjects, const Schedule& schedule)
      : plan_(plan),
        subjects_(subjects),
        schedule_(schedule),
        group_(common_group(subjects)),
        cases_(plan, group_),
        explainer_(plan, group_),
        batches_((cases_.batches() + schedule.shard_count - schedule.shard) /
                 schedule.shard_count) {}

  Report run() {
    for (std::size_t i = 0; i < subjects_.size() && plan_.has_exact_results(); ++i) {
      if (!plan_.only_inputs.empty()) break;
      for (Rule& rule : explainer_.guess(cases_, subjects_[i].start()))
        guesses_.emplace_back(i, std::move(rule));
    }
    u64 threads = schedule_.threads != 0 ? schedule_.threads : Settings::from_environment().threads;
    if (threads == 0) threads = tbb::info::default_concurrency();
    {
      std::vector<std::jthread> helpers;
      for (u64 i = 1; i < std::min(threads, batches_); ++i)
        helpers.emplace_back([this] { work(false); });
      work(true);
    }
    if (error_) std::rethrow_exception(error_);

    Report report{
        plan_.options,     {},    cases_.coverage(), tried_, cases_.size(), schedule_.shard_count,
        {schedule_.shard}, tally_};
    for (const Subject& subject : subjects_)
      report.subjects.push_back({subject.call, subject.digest});
    for (const Guess& guess : guesses_) {
      if (guess.holds) report.subjects[guess.subject].rules.push_back(guess.rule.text);
    }
    return report;
  }

 private:
  struct Guess {
    Guess(std::size_t subject, Rule rule) : subject(subject), rule(std::move(rule)) {}

    std::size_t subject;
    Rule rule;
    std::atomic<bool> holds = true;
  };

  struct Worker {
    std::vector<Runner> runners;
    std::vector<std::byte> inputs, exact;
    std::array<std::vector<std::byte>, 2> outputs;
    Tally tally;
  };

  void check(u64 number, Worker& worker) {
    const Batch batch = cases_.batch(number, worker.inputs);
    const std::size_t bytes =
        batch.inputs.size() / code_bytes(plan_.exact.from) * code_bytes(plan_.exact.to);
    worker.exact.resize(bytes);
    for (std::size_t i = 0; i < subjects_.size(); ++i) {
      worker.outputs[i].resize(bytes);
      worker.runners[i](batch.inputs, batch.scale, worker.outputs[i]);
    }
    const auto differs = [&](const Conversion& conversion, std::size_t subject, Tally* tally) {
      conversion.apply(batch, worker.exact.data());
      return Judge::against(conversion, plan_.any_nan, group_)
          .compare(batch, worker.exact.data(), worker.outputs[subject].data(), tally)
          .has_value();
    };
    std::optional<bool> inexact;
    if (subjects_.size() == 1) {
      inexact = differs(plan_.exact, 0, &worker.tally);
    } else {
      Judge{plan_.exact, plan_.any_nan, false, group_}.compare(
          batch, worker.outputs[0].data(), worker.outputs[1].data(), &worker.tally);
    }
    for (Guess& guess : guesses_) {
      if (!guess.holds) continue;
      const bool known = inexact && guess.rule.text == Rule::exact;
      if (known ? *inexact : differs(guess.rule.conversion, guess.subject, nullptr))
        guess.holds = false;
    }
    tried_ += batch.count;
  }

  void work(bool reports_progress) noexcept {
    Worker worker;
    u64 turn = 0;
    try {
      const executive::DefaultFloatState float_state;
      for (const Subject& subject : subjects_) worker.runners.push_back(subject.start());
      while ((turn = next_++) < std::min(batches_, failed_turn_.load())) {
        check(turn * schedule_.shard_count + schedule_.shard - 1, worker);
        ++done_;
        if (reports_progress && schedule_.progress) schedule_.progress(done_, batches_);
      }
    } catch (...) {
      const std::scoped_lock lock(lock_);
      if (turn < failed_turn_) {
        failed_turn_ = turn;
        error_ = std::current_exception();
      }
    }
    const std::scoped_lock lock(lock_);
    for (std::size_t i = 0; i < tally_.size(); ++i) tally_[i].add(worker.tally[i]);
  }

  const Plan& plan_;
  std::span<const Subject> subjects_;
  const Schedule& schedule_;
  u32 group_;
  Cases cases_;
  Explainer explainer_;
  u64 batches_;
  std::deque<Guess> guesses_;
  std::atomic<u64> next_ = 0, done_ = 0, tried_ = 0, failed_turn_ = ~u64{0};
  std::mutex lock_;
  std::exception_ptr error_;
  Tally tally_;
};

}  // namespace

Report sweep(const Options& options, std::span<const Subject> subjects, const Schedule& schedule) {
  const executive::DefaultFloatState float_state;
  const Plan plan(options);
  if (subjects.empty() || subjects.size() > 2)
    fail(ErrorKind::invalid_value, "a sweep tests one cast or compares two");
  if (subjects.size() == 1 && !plan.has_exact_results()) {
    fail(ErrorKind::invalid_value, "casts from {} can be compared, but not checked on their own",
         options.from);
  }
  if (schedule.shard < 1 || schedule.shard > schedule.shard_count ||
      schedule.shard_count > most_shards) {
    fail(ErrorKind::invalid_value, "there is no shard {}/{}: shards count from 1, up to {}",
         schedule.shard, schedule.shard_count, most_shards);
  }
  return Sweep(plan, subjects, schedule).run();
}

}  // namespace lanewise::fuzz
