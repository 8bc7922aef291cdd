#include "src/read_file.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "ir/base.h"

namespace lanewise {

std::string read_file(const std::filesystem::path& path, std::size_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  std::error_code unknown;  // As the size of a pipe is.
  const bool too_large = std::filesystem::file_size(path, unknown) > most_bytes && !unknown;
  std::array<char, 1 << 16> block{};
  while (file && !too_large && content.size() <= most_bytes)
    content.append(block.data(), file.read(block.data(), block.size()).gcount());
  if (too_large || content.size() > most_bytes)
    fail(ErrorKind::out_of_resources, "{} has over {} bytes", path.string(), most_bytes);
  if (!file.eof())
    fail(ErrorKind::invalid_value, "cannot read {}: {}", path.string(),
         std::generic_category().message(errno));
  return content;
}

}  // namespace lanewise
