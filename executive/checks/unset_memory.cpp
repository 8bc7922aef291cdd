#include "executive/checks/unset_memory.h"

#include <algorithm>
#include <cstring>

namespace lanewise::executive::checks {
namespace {

constexpr std::byte all_unset{0xff};

/// Cooperative groups keep their barriers in the first kilobyte, and expect zeros there.
std::size_t reserved_bytes(const ir::Kernel& kernel) {
  return kernel.control == ir::Control::independent && kernel.shared_base == 0
             ? std::min(kernel.shared_bytes, 1024U)
             : 0;
}

bool any_bit(const std::byte* bits, std::size_t bytes) {
  u8 any = 0;
  for (std::size_t i = 0; i < bytes; ++i) any |= static_cast<u8>(bits[i]);
  return any != 0;
}

template <class Word>
u64 lanes_with_bits(const std::byte* bits, const Patch& patch) {
  const auto word_of = [&](unsigned lane) {
    Word word;
    std::memcpy(&word, bits + patch.offsets[lane], sizeof(word));
    return word;
  };
  if (patch.lanes == low_bits(32) || patch.lanes == low_bits(64)) {
    Word any = 0;
    for (unsigned first = 0; first < std::bit_width(patch.lanes); first += 32) {
#pragma unroll
      for (unsigned lane = 0; lane < 32; ++lane) any |= word_of(first + lane);
    }
    if (any == 0) return 0;
  }
  u64 lanes = 0;
  for (const unsigned lane : SetBits{patch.lanes}) lanes |= u64{word_of(lane) != 0} << lane;
  return lanes;
}

}  // namespace

UnsetMemory::UnsetMemory(const Cluster& cluster, bool has_tensor_memory)
    : size_(cluster.launch.shared_bytes()),
      shared_bytes_(align_up(size_, chunk_bytes)),
      local_bytes_(align_up(cluster.launch.program.kernel.local_bytes, sizeof(u32)) *
                   wave_lanes(cluster.launch.program.kernel.control)),
      reserved_(reserved_bytes(cluster.launch.program.kernel)),
      tensor_start_(shared_bytes_ * cluster.blocks.size()),
      near_(tensor_start_ + (has_tensor_memory ? cluster.blocks.size() << block_address_bits : 0)),
      local_(local_bytes_ * cluster.blocks.size() * cluster.blocks[0]->waves.size()),
      chunks_(near_.size() / chunk_bytes) {}

void UnsetMemory::start() {
  for (std::size_t at = 0; at < tensor_start_; at += shared_bytes_)
    std::fill_n(near_.data() + at + reserved_, size_ - reserved_, all_unset);
  std::ranges::fill(std::span(near_).subspan(tensor_start_), all_unset);
  std::ranges::fill(local_, all_unset);
  std::ranges::fill(chunks_, Chunk::mixed);
  doubtful_chunks_ = chunks_.size();
  release();
}

inline std::size_t UnsetMemory::start_of(const Patch& patch) const {
  if (patch.memory == Memory::tensor) return tensor_start_ + patch.address;
  return (patch.address >> block_address_bits) * shared_bytes_ +
         (patch.address & low_bits(block_address_bits));
}

inline std::byte* UnsetMemory::bits_of(const Frame& frame, const Patch& patch) {
  if (patch.memory == Memory::shared || patch.memory == Memory::tensor)
    return near_.data() + start_of(patch);
  if (patch.memory != Memory::local) return nullptr;
  const Block& block = frame.wave.block;
  return local_.data() + (block.rank * block.waves.size() + frame.wave.index) * local_bytes_;
}

inline std::span<UnsetMemory::Chunk> UnsetMemory::chunks_of(const Patch& patch) {
  if (patch.memory != Memory::shared && patch.memory != Memory::tensor) return {};
  const u64 start = start_of(patch);
  return {&chunks_[(start + patch.lowest) / chunk_bytes],
          &chunks_[(start + patch.highest + patch.bytes - 1) / chunk_bytes] + 1};
}

void UnsetMemory::mark_changed(std::span<Chunk> chunks) {
  doubtful_chunks_ += std::ranges::count(chunks, Chunk::set);
  std::ranges::fill(chunks, Chunk::changed);
}

u64 UnsetMemory::unset_lanes(const Frame& frame, const Patch& patch) {
  bool all_set = patch.memory != Memory::local;
  for (Chunk& chunk : chunks_of(patch)) {
    if (chunk == Chunk::changed) {
      const std::byte* bits = &near_[(&chunk - chunks_.data()) * chunk_bytes];
      chunk = any_bit(bits, chunk_bytes) ? Chunk::mixed : Chunk::set;
      doubtful_chunks_ -= chunk == Chunk::set ? 1 : 0;
    }
    all_set = chunk == Chunk::set;
    if (!all_set) break;
  }
  if (all_set) return 0;
  const std::byte* bits = bits_of(frame, patch);
  if (patch.bytes == sizeof(u8)) return lanes_with_bits<u8>(bits, patch);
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
  if (unset) mark_changed(chunks_of(patch));
  for (Chunk& chunk : chunks_of(patch)) {
    if (chunk == Chunk::set) continue;
    chunk = Chunk::changed;
    changes = true;
  }
  if (!changes || bits == nullptr) return;
  const int value = unset ? 0xff : 0;
  patch.for_each_run(patch.lanes & lanes, [&](unsigned lane, u32 bytes) {
    // The common sizes are single stores.
    if (bytes == 2) {
      std::memset(bits + patch.offsets[lane], value, 2);
    } else if (bytes == 4) {
      std::memset(bits + patch.offsets[lane], value, 4);
    } else if (bytes == 16) {
      std::memset(bits + patch.offsets[lane], value, 16);
    } else {
      std::memset(bits + patch.offsets[lane], value, bytes);
    }
  });
}

void UnsetMemory::hold(const Frame& frame, const Patch& patch, u64 lanes) {
  std::byte* bits = bits_of(frame, patch);
  if (bits == nullptr) return;
  if (patch.writes) mark_changed(chunks_of(patch));
  for (const unsigned lane : SetBits{patch.lanes & lanes})
    held.add(patch.host + patch.offsets[lane], bits + patch.offsets[lane], patch.bytes);
}

void Holding::flip(bool flipped) const {
  const std::byte mask = flipped ? all_unset : std::byte{};
  for (const std::byte* saved = saved_.data(); const auto [host, bits, bytes] : pieces_) {
    for (u32 i = 0; i < bytes; ++i) host[i] = saved[i] ^ (bits[i] & mask);
    saved += bytes;
  }
}

void Holding::mark_changes() const {
  for (const std::byte* saved = saved_.data(); const auto [host, bits, bytes] : pieces_) {
    for (u32 i = 0; i < bytes; ++i) bits[i] = saved[i] ^ host[i];
    saved += bytes;
  }
}

}  // namespace lanewise::executive::checks
