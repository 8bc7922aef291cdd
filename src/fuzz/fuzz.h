// Sweeps a cast over its inputs, against the exact conversion or against a second cast. The command
// and the Python package are both fronts for this. docs/fuzz.md describes each option.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ir/base.h"
#include "lanewise/lanewise.h"

namespace lanewise::fuzz {

/// What the cast should compute, and on which cases it is tried.
struct Options {
  static constexpr u64 automatic = ~u64{0};

  std::string from, to;
  std::string round = "nearest_even", overflow = "special", nan = "any";
  bool flush_inputs = false, flush_outputs = false;
  std::string scale, scale_op;
  std::string effort = "normal";
  u64 samples = automatic, seed = 0;
  std::vector<std::string> only_inputs, only_scales;

  bool operator==(const Options&) const = default;
};

/// A kernel, and how to call it. Zero or an empty text asks for the default.
struct Call {
  std::string file, kernel, device, params;
  u32 per_thread = 0, block = 0, shared = 0;
  bool packed = false;
};

/// Converts whole threads' worth of codes, all under one scale. A code of under eight bits has a
/// byte to itself.
using Runner =
    std::function<void(std::span<const std::byte> inputs, u64 scale, std::span<std::byte> outputs)>;

/// A thing under test. One that is not a kernel has only a name and `per_thread` in its call.
struct Subject {
  Call call;
  std::string digest;             ///< Of the module, so that only its own shards merge.
  std::function<Runner()> start;  ///< Called once by each thread.
};

Subject kernel_subject(std::string_view module, const Call& call, const Options& options);
/// For a kernel that is loaded already. It has no digest.
Subject kernel_subject(const Device& device, const Kernel& kernel, Call call,
                       const Options& options);

enum class Kind : u8 { tie, subnormal, overflow, nan, signed_zero, rounding, other, none };
inline constexpr std::array<std::string_view, 7> kind_names{
    "tie", "subnormal", "overflow", "NaN", "signed zero", "rounding", "other"};

/// The mismatches of one kind, and the one of them with the least input.
struct Mismatches {
  u64 count = 0;
  u64 input = 0, scale = 0, expected = 0, got = 0;
  u32 position = 0;
  std::vector<u64> thread_inputs;  ///< `input` is at `position`.

  void add(const Mismatches& more);
};
using Tally = std::array<Mismatches, kind_names.size()>;

struct Report {
  struct Tested {
    Call call;
    std::string digest;
    std::vector<std::string> rules;  ///< Those that gave its result in every case, simplest first.
  };

  Options options;
  std::vector<Tested> subjects;
  std::string coverage;
  u64 cases = 0, total_cases = 0;  ///< Of `shards`, and of the whole sweep.
  u32 shard_count = 1;
  std::vector<u32> shards;  ///< In order, counting from 1.
  Tally tally;

  [[nodiscard]] u64 mismatches() const;
  [[nodiscard]] bool complete() const { return shards.size() == shard_count; }
  /// Adds other shards of the same sweep. Throws if they are of another, or are already here.
  void merge(const Report& more);

  [[nodiscard]] std::string text() const;
  /// The command, or else the Python arguments, that run the first failure again.
  [[nodiscard]] std::string repeat() const;

  [[nodiscard]] std::string json() const;
  /// Reads what this release or an earlier one wrote.
  static Report from_json(std::string_view text);
};

/// Take a JSON object with any of the structure's fields.
Options options_from_json(std::string_view text);
Call call_from_json(std::string_view text);

struct Schedule {
  u32 shard = 1, shard_count = 1;
  unsigned threads = 0;  ///< With 0, LANEWISE_THREADS or else every core.
  /// Called often, and only on the calling thread. What it throws ends the sweep.
  std::function<void(u64 done, u64 total)> progress;
};

/// Compares one subject with the exact conversion, or the second of two with the first. The report
/// does not depend on the number of threads.
Report sweep(const Options& options, std::span<const Subject> subjects, const Schedule& schedule);

}  // namespace lanewise::fuzz
