// Watches one host thread's floating-point instructions, and tallies their results.
#pragma once

#include "executive/precision/log.h"

namespace lanewise::executive {

struct Readings {
  std::vector<std::unique_ptr<Tally>> tallies;  ///< By instruction; null until it runs.
  Sightings firsts;
};

class Meter final : public Watcher, public SumObserver {
 public:
  Meter(std::span<const Watch> watches, u64 launch, Readings& readings);

  void start(u64 rank) override { rank_ = rank; }
  void before(const Frame& frame) override;
  void after(const Frame& frame) override;
  void add_sums(const Frame& frame, ir::Type type, std::span<const MatrixSum> sums) override;

 private:
  static constexpr unsigned most_lanes = 64, most_inputs = 8;

  Tally& tally_of(const Frame& frame);
  /// Judges one value of each lane, which starts at this bit of its words.
  void judge_results(const Frame& frame, const Watch& watch, unsigned shift);
  void judge_atomics(const Frame& frame, const Watch& watch, unsigned shift);
  void judge(const Frame& frame, const Watch& watch, unsigned lane, const Values& operands,
             double result);
  [[nodiscard]] double saved(unsigned operand, const numerics::Format& format, unsigned lane,
                             unsigned shift) const;
  /// Whether nothing of this kind was seen before.
  [[nodiscard]] bool is_first(Arrival arrival) const;
  void sight(const Frame& frame, unsigned lane, Arrival arrival, std::string cause);

  std::span<const Watch> watches_;
  u64 launch_, rank_ = 0, sightings_ = 0;
  Readings& readings_;
  u32 inputs_[most_inputs][most_lanes] = {};  ///< As they were, since results may replace them.
};

InstructionPlace place_of(const ir::Kernel& kernel, u32 origin);

}  // namespace lanewise::executive
