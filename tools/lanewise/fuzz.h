// `lanewise fuzz` and `lanewise convert`, and what the command line tells them.
#pragma once

#include "commands.h"
#include "src/fuzz/fuzz.h"

namespace lanewise::command {

struct FuzzOptions {
  fuzz::Options sweep;
  std::vector<std::string> files;
  /// Each has one entry for all the files, or one for each, or none.
  std::vector<std::string> kernels, devices, params;
  std::vector<u32> per_thread, blocks, shared;
  bool packed = false;
  std::string shard = "1/1", json;
};

struct ConvertOptions {
  fuzz::Options rules;  ///< Of its types, only `from` is used.
  std::vector<std::string> values, to;
  std::string table;
};

/// Checks the kernel of one file, or compares those of two.
Exit fuzz_sweep(const FuzzOptions& options);
Exit fuzz_merge(const FuzzOptions& options);
Exit convert(const ConvertOptions& options);

}  // namespace lanewise::command
