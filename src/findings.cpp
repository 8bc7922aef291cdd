#include "src/findings.h"

#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "executive/interpreter/wave.h"

namespace lanewise {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Occurrence& at) {
  std::vector<unsigned> lanes;
  for (const unsigned lane : executive::SetBits{at.lanes}) lanes.push_back(lane);
  return {{"role", at.role},
          {"instruction", at.instruction},
          {"place", at.place},
          {"source_file", at.source_line == 0 ? Json() : Json(at.source_file)},
          {"source_line", at.source_line == 0 ? Json() : Json(at.source_line)},
          {"block", {at.block.x, at.block.y, at.block.z}},
          {"wave", at.wave},
          {"lanes", lanes}};
}

}  // namespace

std::string to_json(const Finding& finding) {
  const auto of_memory = [&](const Json& value) { return finding.space.empty() ? Json() : value; };
  const Json object{{"check", finding.check},
                    {"kernel", finding.kernel},
                    {"problem", finding.problem},
                    {"first", json_of(finding.first)},
                    {"second", json_of(finding.second)},
                    {"space", of_memory(finding.space)},
                    {"address", of_memory(finding.address)},
                    {"bytes", of_memory(finding.bytes)},
                    {"count", finding.count}};
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

bool append_findings(const std::string& path, std::span<const Finding> findings) {
  std::string lines;
  for (const Finding& finding : findings) lines += to_json(finding) + '\n';
  // One write, so that processes which share the file keep their lines whole.
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return false;
  const bool written = std::cmp_equal(write(file, lines.data(), lines.size()), lines.size());
  return close(file) == 0 && written;
}

}  // namespace lanewise
