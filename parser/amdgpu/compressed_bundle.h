// The compressed form of an offload bundle: a header of version 1 to 3, then zlib or zstd.
#pragma once

#include <memory>
#include <string>

#include "ir/base.h"

namespace lanewise::parser::amdgpu {

constexpr bool is_compressed_bundle(std::string_view start) { return start.starts_with("CCOB"); }

/// Memory that is touched only as it is filled, so that a false size in a header costs nothing.
struct Decompressed {
  std::unique_ptr<char[]> bytes;
  std::size_t size = 0;
};

Decompressed decompress_bundle(std::string_view file, const std::string& name);

std::size_t compressed_bundle_size(const char* file);

}  // namespace lanewise::parser::amdgpu
