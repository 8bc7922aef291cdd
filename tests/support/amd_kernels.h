// Builds small AMD kernels with LLVM's tools, and runs them.
#pragma once

#include "tests/support/kernels.h"

namespace lanewise::testing {

/// What llvm-mc prints for this input, with its diagnostics after it. It may have failed.
std::string llvm_mc(const std::string& chip, const std::string& options, const std::string& input);
/// The linked code object. These throw, with the tool's diagnostics, if it fails.
std::string assemble(const std::string& text, const std::string& chip = "gfx942");
/// HIP without its headers: mark a kernel `extern "C" __attribute__((global))`.
std::string compile_hip(const std::string& source, const std::string& chip = "gfx942",
                        const std::string& options = "-O2");
/// Likewise CUDA, to PTX.
std::string compile_cuda(const std::string& source, const std::string& chip,
                         const std::string& options);
/// What a C++ program prints, given this on its standard input.
std::string run_on_host(const std::string& source, const std::string& options,
                        const std::string& input = {});

/// A kernel `k(out, in)` around some assembly. The body starts with s[4:5] and s[6:7] holding the
/// two addresses, s2 the block's index, v0 the thread's index in its block, and `words_in`
/// registers from v2 on holding the thread's words of `in`. At its end, with every lane active
/// again, `words_out` registers from v[`first_out`] on are stored. It may use any register but v255
/// and s[96:101].
struct AmdKernel {
  std::string body;
  std::string chip = "gfx942";
  u32 words_in = 1, words_out = 1, first_out = 1;
  /// More lines of the descriptor. Unless they say otherwise, subnormals are kept.
  std::string directives = {};
  std::string after = {};  ///< Follows the kernel's code.
  u32 lds_bytes = 4096, scratch_bytes = 64;
  bool by_llvm = true;  ///< If not, Lanewise reads the text itself, which is much quicker.

  [[nodiscard]] std::string text() const;
  [[nodiscard]] Image image() const;
  /// Runs one thread for each `words_in` inputs, in blocks of `block` threads or else in one block.
  [[nodiscard]] std::vector<u32> run(const std::vector<u32>& inputs, u32 block = 0) const;
};

}  // namespace lanewise::testing
