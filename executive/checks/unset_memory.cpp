#include "executive/checks/unset_memory.h"

#include <algorithm>
#include <cstring>

namespace lanewise::executive::checks {
namespace {

constexpr std::byte all_unset{0xff};

bool any_bit(const std::byte* bits, std::size_t bytes) {
  u8 any = 0;
  for (std::size_t i = 0; i < bytes; ++i) any |= static_cast<u8>(bits[i]);
  return any != 0;
}

template <class Word>
u64 lanes_with_bits(const std::byte* bits, const Patch& patch) {
  u64 lanes = 0;
  for (const unsigned lane : SetBits{patch.lanes}) {
    Word word;
    std::memcpy(&word, bits + patch.offsets[lane], sizeof(word));
    if (word != 0) [[unlikely]]
      lanes |= u64{1} << lane;
  }
  return lanes;
}

}  // namespace

UnsetMemory::UnsetMemory(const Cluster& cluster)
    : size_(cluster.launch.shared_bytes()),
      shared_bytes_(align_up(size_, chunk_bytes)),
      local_bytes_(align_up(cluster.launch.program.kernel.local_bytes, sizeof(u32)) *
                   wave_lanes(cluster.launch.program.kernel.control)),
      shared_(shared_bytes_ * cluster.blocks.size()),
      local_(local_bytes_ * cluster.blocks.size() * cluster.blocks[0]->waves.size()),
      chunks_(shared_.size() / chunk_bytes) {}

void UnsetMemory::start() {
  for (std::size_t at = 0; at < shared_.size(); at += shared_bytes_)
    std::fill_n(&shared_[at], size_, all_unset);
  std::ranges::fill(local_, all_unset);
  std::ranges::fill(chunks_, Chunk::mixed);
  release();
}

std::byte* UnsetMemory::bits_of(const Frame& frame, const Patch& patch) {
  if (patch.memory == Memory::shared) {
    return shared_.data() + (patch.address >> block_address_bits) * shared_bytes_ +
           (patch.address & low_bits(block_address_bits));
  }
  if (patch.memory != Memory::local) return nullptr;
  const Block& block = frame.wave.block;
  return local_.data() + (block.rank * block.waves.size() + frame.wave.index) * local_bytes_;
}

std::span<UnsetMemory::Chunk> UnsetMemory::chunks_of(const Patch& patch) {
  if (patch.memory != Memory::shared) return {};
  const u64 start = (patch.address >> block_address_bits) * shared_bytes_ +
                    (patch.address & low_bits(block_address_bits));
  return {&chunks_[(start + patch.lowest) / chunk_bytes],
          &chunks_[(start + patch.highest + patch.bytes - 1) / chunk_bytes] + 1};
}

u64 UnsetMemory::unset_lanes(const Frame& frame, const Patch& patch) {
  bool all_set = patch.memory != Memory::local;
  for (Chunk& chunk : chunks_of(patch)) {
    if (chunk == Chunk::changed) {
      const std::byte* bits = &shared_[(&chunk - chunks_.data()) * chunk_bytes];
      chunk = any_bit(bits, chunk_bytes) ? Chunk::mixed : Chunk::set;
    }
    all_set = chunk == Chunk::set;
    if (!all_set) break;
  }
  if (all_set) return 0;
  const std::byte* bits = bits_of(frame, patch);
  if (patch.bytes == sizeof(u16)) return lanes_with_bits<u16>(bits, patch);
  if (patch.bytes == sizeof(u32)) return lanes_with_bits<u32>(bits, patch);
  if (patch.bytes == sizeof(u64)) return lanes_with_bits<u64>(bits, patch);
  if (patch.bytes == 16) return lanes_with_bits<__uint128_t>(bits, patch);
  u64 lanes = 0;
  for (const unsigned lane : SetBits{patch.lanes})
    lanes |= u64{any_bit(bits + patch.offsets[lane], patch.bytes)} << lane;
  return lanes;
}

void UnsetMemory::fill(const Frame& frame, const Patch& patch, u64 lanes, bool unset) {
  std::byte* bits = bits_of(frame, patch);
  bool changes = unset || patch.memory == Memory::local;
  for (Chunk& chunk : chunks_of(patch)) {
    if (!unset && chunk == Chunk::set) continue;
    chunk = Chunk::changed;
    changes = true;
  }
  if (!changes || bits == nullptr) return;
  const int value = unset ? 0xff : 0;
  for (const unsigned lane : SetBits{patch.lanes & lanes}) {
    // The common sizes are single stores.
    if (patch.bytes == 4) {
      std::memset(bits + patch.offsets[lane], value, 4);
    } else if (patch.bytes == 16) {
      std::memset(bits + patch.offsets[lane], value, 16);
    } else {
      std::memset(bits + patch.offsets[lane], value, patch.bytes);
    }
  }
}

void UnsetMemory::hold(const Frame& frame, const Patch& patch, u64 lanes) {
  std::byte* bits = bits_of(frame, patch);
  if (bits == nullptr) return;
  if (patch.writes) std::ranges::fill(chunks_of(patch), Chunk::changed);
  for (const unsigned lane : SetBits{patch.lanes & lanes}) {
    std::byte* host = patch.host + patch.offsets[lane];
    held_.push_back({host, bits + patch.offsets[lane], patch.bytes});
    saved_.insert(saved_.end(), host, host + patch.bytes);
  }
}

void UnsetMemory::flip_held(bool flipped) {
  for (const std::byte* saved = saved_.data(); const Held& held : held_) {
    for (u32 i = 0; i < held.bytes; ++i)
      held.host[i] = *saved++ ^ (flipped ? held.bits[i] : std::byte{});
  }
}

void UnsetMemory::mark_changes() {
  for (const std::byte* saved = saved_.data(); const Held& held : held_) {
    for (u32 i = 0; i < held.bytes; ++i) held.bits[i] = *saved++ ^ held.host[i];
  }
}

}  // namespace lanewise::executive::checks
