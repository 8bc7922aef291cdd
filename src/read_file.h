#pragma once

#include <filesystem>
#include <string>

namespace lanewise {

/// All the bytes of a file or pipe. Throws if it cannot be read or has more than `most_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t most_bytes);

}  // namespace lanewise
