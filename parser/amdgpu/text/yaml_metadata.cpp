#include "parser/amdgpu/text/yaml_metadata.h"

#include <yaml-cpp/yaml.h>

#include <msgpack/pack.hpp>
#include <sstream>

#include "parser/amdgpu/text/syntax.h"

namespace lanewise::parser::amdgpu::text {
namespace {

constexpr std::size_t most_yaml_bytes = 8 << 20;
constexpr unsigned most_depth = 16;

/// The assembler's own comments are allowed in the block too.
std::string without_comments(std::string_view yaml) {
  std::string result;
  while (!yaml.empty()) {
    const std::string_view line = take_word(yaml, '\n');
    const std::size_t comment = std::min(line.find(';'), line.find("//"));
    result += comment < line.find_first_of("'\"") ? line.substr(0, comment) : line;
    result += '\n';
  }
  return result;
}

struct Writer {
  std::string_view yaml;
  std::ostringstream note;
  msgpack::packer<std::ostringstream> packer{note};

  void write(const YAML::Node& node, unsigned depth) {
    // Aliases could otherwise make it endless.
    if (depth > most_depth ||
        std::cmp_greater(static_cast<std::streamoff>(note.tellp()), 4 * yaml.size())) {
      refuse(yaml, "the metadata is nested too deeply, or repeats itself too often");
    }
    if (node.IsMap()) {
      packer.pack_map(node.size());
      for (const auto& entry : node) {
        write(entry.first, depth + 1);
        write(entry.second, depth + 1);
      }
    } else if (node.IsSequence()) {
      packer.pack_array(node.size());
      for (const YAML::Node& item : node) write(item, depth + 1);
    } else if (node.IsNull()) {
      packer.pack_nil();
    } else if (const auto number = parse_integer(node.Scalar()); number && node.Tag() == "?") {
      packer.pack_uint64(*number);
    } else {
      packer.pack_str(node.Scalar().size())
          .pack_str_body(node.Scalar().data(), node.Scalar().size());
    }
  }
};

}  // namespace

std::string metadata_note(std::string_view yaml) {
  if (yaml.size() > most_yaml_bytes) {
    throw Refusal(ErrorKind::out_of_resources, yaml, "the metadata can have at most 8 MiB");
  }
  try {
    Writer writer{yaml};
    writer.write(YAML::Load(without_comments(yaml)), 0);
    return std::move(writer.note).str();
  } catch (const YAML::Exception& error) {
    for (int i = 0; i < error.mark.line; ++i) take_word(yaml, '\n');
    const std::string_view line = take_word(yaml, '\n');
    refuse(line.substr(std::min<std::size_t>(error.mark.column, line.size())),
           "the metadata is not YAML: {}", error.msg);
  }
}

}  // namespace lanewise::parser::amdgpu::text
