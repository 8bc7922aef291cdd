#include "executive/interpreter/observer.h"

#include <algorithm>
#include <exception>
#include <iterator>
#include <optional>

#include "executive/interpreter/cluster.h"

namespace lanewise::executive {
namespace {

constexpr std::size_t most_printed = 10;

Watcher& watcher_of(const Step* step, const Wave& wave) {
  return *wave.block.cluster.watchers[step->operand(0)];
}

std::string describe(std::span<const Finding> findings) {
  std::string text;
  for (const Finding& finding : findings.first(std::min(findings.size(), most_printed)))
    text += (text.empty() ? "" : "\n") + finding.describe();
  if (findings.size() > most_printed)
    text += fmt::format("\nand {} more findings", findings.size() - most_printed);
  return text;
}

}  // namespace

void note_touch(const Frame& frame, const Touch& touch) {
  for (const auto& watcher : frame.wave.block.cluster.watchers) watcher->touched(frame, touch);
}

bool is_watched(const Frame& frame) { return !frame.wave.launch.observations.empty(); }

void observe::before(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  watcher_of(step, wave).before({step->target(1), registers, active, wave});
  LANEWISE_GO(step->after<2>());
}

void observe::before_whole_wave(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (active != wave.alive && !wave.lockstep) return wave.gather(step, active, ~u32{0}, nullptr);
  [[clang::musttail]] return before(step, registers, active, wave);
}

void observe::after(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  watcher_of(step, wave).after({step->target(1), registers, active, wave});
  LANEWISE_GO(step->after<2>());
}

void run_observed(const Launch& launch, void (*run)(const Launch&)) {
  std::vector<std::unique_ptr<Observation>> observations;
  for (const auto& observer : launch.program.observers) {
    observations.push_back(observer->begin(launch));
    launch.observations.push_back(observations.back().get());
  }
  std::exception_ptr thrown;
  std::optional<Error> fault;
  try {
    run(launch);
  } catch (const Error& error) {
    thrown = std::current_exception();
    fault = error;
  }
  launch.observations.clear();
  std::vector<Finding> findings;
  for (const auto& observation : observations)
    std::ranges::move(observation->finish(), std::back_inserter(findings));
  if (findings.empty() && thrown) std::rethrow_exception(thrown);
  if (findings.empty()) return;
  const std::string text = describe(findings);
  if (!fault) throw FindingError(ErrorKind::finding, text, std::move(findings));
  throw FindingError(fault->kind(), fmt::format("{}\nbefore that:\n{}", fault->what(), text),
                     std::move(findings));
}

}  // namespace lanewise::executive
