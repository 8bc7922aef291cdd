// The metadata as assembly text holds it.
#pragma once

#include <string>
#include <string_view>

namespace lanewise::parser::amdgpu::text {

/// Turns the YAML after `.amdgpu_metadata` into the MessagePack that a code object would hold.
std::string metadata_note(std::string_view yaml);

}  // namespace lanewise::parser::amdgpu::text
