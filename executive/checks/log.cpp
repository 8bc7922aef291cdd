#include "executive/checks/log.h"

#include <algorithm>
#include <array>

namespace lanewise::executive::checks {
namespace {

auto blocks_of(const Finding& finding) {
  const Dim3 a = finding.first.block, b = finding.second.block;
  return std::tuple(b.z, b.y, b.x, a.z, a.y, a.x);
}

}  // namespace

Party Party::of(const Frame& frame, const char* role, u64 lanes) {
  return {role, frame.source().origin, frame.wave.block.id, frame.wave.index, lanes};
}

Occurrence Log::occurrence(const Party& party) const {
  const ir::Kernel& kernel = launch_.program.kernel;
  const ir::Origin& origin = kernel.origins[party.origin];
  const std::string_view file = kernel.source_file_of(party.origin);
  return {.role = party.role,
          .instruction = std::string(origin.text),
          .place = kernel.place_of(party.origin),
          .source_file = std::string(file),
          .source_line = file.empty() ? 0 : origin.source.line,
          .block = party.block,
          .wave = party.wave,
          .lanes = party.lanes};
}

Finding* Log::note(std::string_view check, const Party& first, const Party& second) {
  const auto [earlier, later] = std::minmax(first.origin, second.origin);
  const auto [entry, fresh] = findings_.try_emplace({later, earlier, check});
  Finding& finding = entry->second;
  if (!fresh) {
    ++finding.count;
    return nullptr;
  }
  finding.check = check;
  finding.kernel = launch_.program.kernel.name;
  finding.first = occurrence(first);
  finding.second = occurrence(second);
  return &finding;
}

std::string Log::locate(Finding& finding, Memory memory, u64 address, u64 bytes) const {
  static constexpr std::array names{"global", "shared", "local", "tensor"};
  finding.space = names.at(static_cast<u8>(memory));
  finding.bytes = bytes;
  finding.address = address;
  const std::string what =
      fmt::format("{} byte{} of {} memory", bytes, bytes == 1 ? "" : "s", finding.space);
  if (memory == Memory::global)
    return fmt::format("{} {}", what, launch_.memory.describe_nearest(address, bytes));
  if (memory != Memory::local) finding.address &= low_bits(block_address_bits);
  if (memory == Memory::shared) finding.address += launch_.program.kernel.shared_base;
  if (memory == Memory::tensor) {
    const u64 word = finding.address / sizeof(u32) / TensorMemory::slab_lanes;
    finding.address = word / TensorMemory::columns * TensorMemory::slab_lanes << 16 |
                      word % TensorMemory::columns;
  }
  return fmt::format("{} at {:#x}", what, finding.address);
}

void Log::merge(Log&& other) {
  for (auto& [key, finding] : other.findings_) {
    const auto [entry, fresh] = findings_.try_emplace(key, finding);
    if (fresh) continue;
    const u64 count = entry->second.count + finding.count;
    if (blocks_of(finding) < blocks_of(entry->second)) entry->second = std::move(finding);
    entry->second.count = count;
  }
}

std::vector<Finding> Log::take() {
  std::vector<Finding> list;
  list.reserve(findings_.size());
  for (auto& [key, finding] : findings_) list.push_back(std::move(finding));
  findings_.clear();
  return list;
}

}  // namespace lanewise::executive::checks
