// Runs one step outside the flow of its program.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstring>

#include "executive/interpreter/frame.h"
#include "executive/interpreter/handlers/control.h"

namespace lanewise::executive::checks {

/// A copy of a step, after which nothing runs.
class LoneStep {
 public:
  explicit LoneStep(const Step& step)
      : words_((step.size + Step::size_for(0)) / sizeof(u64), boost::container::default_init) {
    const Step stop{control::stop};
    std::memcpy(words_.data(), &step, step.size);
    std::memcpy(&words_[step.size / sizeof(u64)], &stop, sizeof(stop));
  }

  u32& operand(unsigned index) { return reinterpret_cast<u32*>(step() + 1)[index]; }
  void run(const Frame& frame, std::byte* registers) {
    step()->handler(step(), registers, frame.active, frame.wave);
  }

 private:
  Step* step() { return reinterpret_cast<Step*>(words_.data()); }

  boost::container::small_vector<u64, 32> words_;
};

}  // namespace lanewise::executive::checks
