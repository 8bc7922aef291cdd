// The cases of a sweep, in numbered batches. A batch depends only on its number and the options,
// which is what makes shards agree. To change what a batch holds, change `coverage` too, so that
// shards from before and after do not merge.
#pragma once

#include "src/fuzz/plan.h"

namespace lanewise::fuzz {

class Cases {
 public:
  /// A thread converts `group` neighbouring elements.
  Cases(const Plan& plan, u32 group);

  [[nodiscard]] u64 batches() const;
  [[nodiscard]] u64 size() const;
  [[nodiscard]] std::string coverage() const;

  /// The result refers to `storage`.
  Batch batch(u64 number, std::vector<std::byte>& storage) const;

  /// A few scales and a batch for each, small but telling: they show which rule a cast follows.
  [[nodiscard]] std::vector<u64> probe_scales() const;
  Batch probe(u64 scale, std::vector<std::byte>& storage) const;

 private:
  enum class Source : u8 { listed, every_code, edges, random };
  struct Part {
    Source source;
    u64 count;      ///< For one scale and one position.
    u32 positions;  ///< How many of a thread's elements each input takes in turn.

    [[nodiscard]] u64 batches() const;
  };

  void choose_scales(u64 codes);
  [[nodiscard]] u64 edge_count() const;
  [[nodiscard]] u64 landmark(u64 index, double scale) const;
  [[nodiscard]] u64 code(Source source, u64 index, u64 scale, double scale_value) const;
  Batch make(const Part& part, u64 start, u64 count, u32 position, u64 scale,
             std::vector<std::byte>& storage) const;

  const Plan& plan_;
  u32 group_;
  std::vector<u64> scales_, source_landmarks_;
  /// The bits that number the target's values and ties, and those that number the ones we try.
  unsigned target_bits_ = 0, tried_bits_ = 0;
  std::vector<Part> parts_;
};

}  // namespace lanewise::fuzz
