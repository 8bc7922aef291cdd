// Clang's offload bundles, which hold a module for each of several targets.
#pragma once

#include <string>
#include <vector>

#include "parser/load.h"

namespace lanewise::parser::amdgpu {

/// Whether this starts a binary bundle, plain or compressed. A few bytes of the file are enough.
bool is_binary_bundle(std::string_view start);

/// `clang -S` for several chips writes a bundle of text.
bool is_text_bundle(std::string_view file);

/// The best entry for each chip, gfx942 first. It throws if there is none for either.
std::vector<Part> read_bundle(std::string_view file, const std::string& name);

/// The size of the binary bundle at an address, as far as its headers tell.
std::size_t bundle_size(const char* file);

}  // namespace lanewise::parser::amdgpu
