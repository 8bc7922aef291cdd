#include "executive/precision/log.h"

#include <deque>

#include "executive/interpreter/cluster.h"
#include "executive/precision/meter.h"

namespace lanewise::executive {
namespace {

class PrecisionObservation final : public Observation {
 public:
  PrecisionObservation(PrecisionLog& log, const ir::Kernel& kernel, std::span<const Watch> watches)
      : log_(log), kernel_(kernel), watches_(watches), launch_(log.count_launch()) {}

  std::unique_ptr<Watcher> watch(Cluster& cluster) override {
    const std::scoped_lock lock(lock_);
    auto meter = std::make_unique<Meter>(watches_, launch_, readings_.emplace_back());
    cluster.sum_observer = meter.get();
    return meter;
  }

  std::vector<Finding> finish() override {
    for (const Readings& readings : readings_) {
      std::vector<PrecisionEntry> entries;
      for (std::size_t i = 0; i < readings.tallies.size(); ++i) {
        if (!readings.tallies[i]) continue;
        entries.push_back(readings.tallies[i]->entry(watches_[i], kernel_.code[i].type));
        entries.back().place = place_of(kernel_, kernel_.code[i].origin);
      }
      log_.add(entries, readings.firsts);
    }
    return {};
  }

 private:
  PrecisionLog& log_;
  const ir::Kernel& kernel_;
  std::span<const Watch> watches_;
  u64 launch_;
  std::mutex lock_;
  std::deque<Readings> readings_;
};

class PrecisionObserver final : public Observer {
 public:
  explicit PrecisionObserver(std::shared_ptr<PrecisionLog> log) : log_(std::move(log)) {}

  [[nodiscard]] Fidelity fidelity() const override { return Fidelity::no_prologue; }

  std::vector<Interest> plan(const ir::Kernel& kernel) override {
    watches_ = plan_watches(kernel);
    std::vector<Interest> interests;
    for (const Watch& watch : watches_) {
      const bool wanted = watch.role != Watch::Role::none;
      interests.push_back({.before = wanted, .after = wanted});
    }
    return interests;
  }

  [[nodiscard]] std::unique_ptr<Observation> begin(const Launch& launch) const override {
    return std::make_unique<PrecisionObservation>(*log_, launch.program.kernel, watches_);
  }

 private:
  std::shared_ptr<PrecisionLog> log_;
  std::vector<Watch> watches_;
};

}  // namespace

u64 PrecisionLog::count_launch() {
  const std::scoped_lock lock(lock_);
  return ++launches_;
}

void PrecisionLog::add(const std::vector<PrecisionEntry>& entries, const Sightings& sightings) {
  const std::scoped_lock lock(lock_);
  for (const PrecisionEntry& step : entries) {
    const auto [found, fresh] = entries_.try_emplace(step.place, step);
    if (fresh) continue;
    // Of an instruction's steps, a narrowing names its kind and format, or else the last one does.
    PrecisionEntry& whole = found->second;
    if (step.kind >= whole.kind) {
      whole.kind = step.kind;
      whole.format = step.format;
    }
    whole.add(step);
  }
  for (std::size_t i = 0; i < firsts_.size(); ++i) {
    if (sightings[i] && (!firsts_[i] || sightings[i]->time < firsts_[i]->time))
      firsts_[i] = sightings[i];
  }
}

PrecisionData PrecisionLog::data() const {
  const std::scoped_lock lock(lock_);
  PrecisionData data{.launches = launches_};
  for (const auto& [place, entry] : entries_) data.entries.push_back(entry);
  const auto& [nan, infinity, nan_read] = firsts_;
  if (nan) data.first_nan = nan->sighting;
  if (infinity) data.first_infinity = infinity->sighting;
  if (nan_read && (!nan || nan_read->time < nan->time)) data.first_nan_read = nan_read->sighting;
  return data;
}

std::unique_ptr<Observer> observe_precision(std::shared_ptr<PrecisionLog> log) {
  return std::make_unique<PrecisionObserver>(std::move(log));
}

}  // namespace lanewise::executive
