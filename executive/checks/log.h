// Collects findings, and counts their repeats.
#pragma once

#include <map>
#include <tuple>

#include "executive/interpreter/cluster.h"

namespace lanewise::executive::checks {

using Memory = Touch::Memory;

/// One side of a finding.
struct Party {
  const char* role;
  u32 origin;
  Dim3 block;
  u32 wave;
  u64 lanes;

  /// The instruction that a frame is running.
  static Party of(const Frame& frame, const char* role, u64 lanes);
};

/// A shared or tensor address has its block's rank in the cluster above these bits.
constexpr unsigned block_address_bits = 18;

class Log {
 public:
  explicit Log(const Launch& launch) : launch_(launch) {}

  /// Counts a meeting of two instructions. The first time, it returns a finding that lacks only its
  /// problem and its bytes.
  Finding* note(std::string_view check, const Party& first, const Party& second);
  /// Gives a finding its bytes, and returns them in words.
  std::string locate(Finding& finding, Memory memory, u64 address, u64 bytes) const;

  /// Of two examples it keeps that of the earlier block, whichever thread ran it.
  void merge(Log&& other);
  /// In the order of their instructions in the code.
  std::vector<Finding> take();

 private:
  [[nodiscard]] Occurrence occurrence(const Party& party) const;

  const Launch& launch_;
  std::map<std::tuple<u32, u32, std::string_view>, Finding> findings_;
};

}  // namespace lanewise::executive::checks
