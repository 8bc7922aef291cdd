#include "executive/interpreter/access.h"

#include <algorithm>
#include <array>

#include "executive/interpreter/cluster.h"
#include "ir/async.h"
#include "ir/ops/memory.inc"

namespace lanewise::executive {
namespace {

using ir::Space;

/// Both vendors' GPUs read zeros just below shared memory, and kernels with a slightly negative
/// index pass there. This many bytes of that are emulated, with a warning.
constexpr u32 shared_margin = 64;

std::optional<Region> region_at(Wave& wave, u64 address) {
  if (wave.last_region.holds(address, 1)) return wave.last_region;
  const Launch& launch = wave.launch;
  const Region parameters{address_of(launch.parameters.data()), launch.parameters.size(), true};
  const std::optional<Region> found =
      parameters.holds(address, 1) ? parameters : launch.memory.find(address);
  if (found && !found->transient) wave.last_region = *found;
  return found;
}

/// Replaces a generic address by one in the space that it points into.
void resolve(Access& access) {
  if (access.space == Space::generic) {
    const u64 window = access.address >> 32 << 32;
    access.space = Space::global;
    if ((access.address + shared_margin) >> 32 << 32 == ir::shared_window)
      access.space = Space::shared;
    if (window == ir::local_window) access.space = Space::local;
  }
  if (access.space != Space::global) access.address = static_cast<u32>(access.address);
}

/// The block whose shared memory an address is in. Only a generic one reaches other blocks.
const Block& owner(const Frame& frame, unsigned lane, u64 address, bool generic) {
  const Block& own = frame.wave.block;
  if (!generic || !frame.wave.launch.program.kernel.ranked_shared) return own;
  const u64 rank = address >> ir::shared_rank_shift;
  if (rank >= own.cluster.blocks.size()) {
    frame.fail(ErrorKind::illegal_address, lane,
               fmt::format("shared address {:#x} is in the block of rank {}, in a cluster of {}",
                           address, rank, own.cluster.blocks.size()));
  }
  return *own.cluster.blocks[rank];
}

std::string describe(const Access& access) {
  static constexpr std::array spaces{"", "global", "shared", "local"};
  return fmt::format("{} {} of {} byte{} at {:#x}", spaces.at(static_cast<u8>(access.space)),
                     access.writes ? "write" : "read", access.bytes, access.bytes == 1 ? "" : "s",
                     access.address);
}

std::string describe_position(const Launch& launch, const Access& access,
                              const std::optional<Region>& region) {
  std::string_view what = "the kernel's parameters";
  if (access.space == Space::shared) what = "the block's shared memory";
  if (access.space == Space::local) what = "the thread's local memory";
  const bool allocated = !region || (access.space == Space::global &&
                                     region->begin != address_of(launch.parameters.data()));
  // A negative index wraps around in the 32-bit spaces.
  const u64 address =
      access.space == Space::global ? access.address : static_cast<s32>(access.address);
  return allocated ? launch.memory.describe_nearest(address, access.bytes)
                   : describe_position(address, access.bytes, *region, what);
}

[[noreturn]] void refuse(const Frame& frame, unsigned lane, const Access& access,
                         const std::optional<Region>& region) {
  const std::string where = describe_position(frame.wave.launch, access, region);
  if (!region || !region->holds(access.address, access.bytes)) {
    frame.fail(ErrorKind::illegal_address, lane,
               fmt::format("out-of-bounds {}, {}", describe(access), where));
  }
  if (access.address % access.alignment != 0) {
    frame.fail(ErrorKind::misaligned_address, lane,
               fmt::format("misaligned {}, {}; it must be a multiple of {}", describe(access),
                           where, access.alignment));
  }
  frame.fail(ErrorKind::illegal_address, lane,
             fmt::format("{}, {}, which is read-only", describe(access), where));
}

Place read_margin(const Frame& frame, unsigned lane, const Access& access, u32 below) {
  static std::array<std::byte, shared_margin> zeros{};
  std::call_once(frame.wave.launch.program.margin_warning, [&] {
    const std::string problem = fmt::format(
        "out-of-bounds {}, {} bytes before the start of the block's shared memory; it reads zeros, "
        "as a GPU does",
        describe(access), below);
    fmt::print(stderr, "lanewise: warning: {}\n", frame.diagnostic(lane, problem));
  });
  return {zeros.data(), sizeof(u32)};
}

/// LLVM widens a scalar load, as from 12 bytes to 16, where alignment shows that no other page is
/// reached. The bytes that it adds are not used.
bool is_widened(const Frame& frame, const Access& access, const Region& region) {
  constexpr u64 granule = 16;
  return frame.wave.launch.program.kernel.control == ir::Control::lockstep &&
         frame.source().is(ir::op::load) && frame.source().is_scalar() &&
         access.address + access.bytes <= align_up(region.end(), granule);
}

Place read_widened(const Access& access, const Region& region) {
  thread_local std::array<std::byte, 64> padded;
  padded = {};
  std::memcpy(padded.data(), host_pointer(access.address), region.end() - access.address);
  return {padded.data(), sizeof(u32)};
}

struct Found {
  Place place;
  Region around;  ///< The addresses that lie in line with it on the host, and are as legal.
};

Found find(const Frame& frame, unsigned lane, Access access) {
  const bool generic = access.space == Space::generic;
  const u64 given = access.address;
  resolve(access);
  const Wave& wave = frame.wave;
  const ir::Kernel& kernel = wave.launch.program.kernel;
  std::optional<Region> region;
  if (access.space == Space::global) {
    region = region_at(frame.wave, access.address);
    if (region && !region->holds(access.address, access.bytes) &&
        is_widened(frame, access, *region))
      return {read_widened(access, *region)};
  }
  const Block* block = nullptr;
  if (access.space == Space::shared) {
    block = &owner(frame, lane, access.address, generic);
    // A matrix descriptor has no room for the rank, so a block's own addresses may lack it.
    const bool ranked = access.address >> ir::shared_rank_shift != 0;
    region = {ranked ? block->shared_address() : kernel.shared_base, wave.shared.count};
    const u32 below = kernel.shared_base - access.address;
    if (!access.writes && below >= access.bytes && below <= shared_margin &&
        below % access.alignment == 0 && wave.shared.count != 0) {
      return {read_margin(frame, lane, access, below)};
    }
  }
  if (access.space == Space::local) region = {0, kernel.local_bytes};
  if (!region || !region->holds(access.address, access.bytes) ||
      (access.address & (access.alignment - 1)) != 0 || (access.writes && region->read_only)) {
    refuse(frame, lane, access, region);
  }
  const u64 inside = access.address - region->begin;
  const Region around{given - inside, region->size};
  if (access.space == Space::global) return {{host_pointer(access.address), sizeof(u32)}, around};
  if (block != nullptr) return {{block->shared.data() + inside, sizeof(u32)}, around};
  const u32 stride = wave.lanes * sizeof(u32);
  return {{wave.local.data() + inside / 4 * stride + lane * sizeof(u32) + inside % 4, stride}};
}

/// Calls `copy(host, done, count)` on each run of bytes that lie together.
template <class Copy>
void for_each_run(Place place, std::size_t bytes, Copy copy) {
  if (place.word_stride == sizeof(u32)) return copy(place.host, 0, bytes);
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t rest_of_word = sizeof(u32) - address_of(place.host) % sizeof(u32);
    copy(place.host, done, std::min(rest_of_word, bytes - done));
    done += rest_of_word;
    place.host += rest_of_word - sizeof(u32) + place.word_stride;
  }
}

/// Locates every active lane, then calls `move(place, lane, word, bytes)` for each word.
template <class Move>
void for_each_word(const Frame& frame, u64 lanes, unsigned words, bool writes, Move move) {
  const unsigned size = bits(frame.source().type) / 8;
  const Places places = locate_lanes(frame, lanes, u64{size} * words, writes);
  for (const unsigned lane : SetBits{lanes}) {
    const auto [host, stride] = places[lane];
    for (unsigned word = 0; word < words; ++word)
      move(Place{host + std::size_t{word} * stride, stride}, lane, word, size);
  }
}

}  // namespace

void Place::read(void* to, std::size_t bytes) const {
  for_each_run(*this, bytes, [&](const std::byte* run, std::size_t done, std::size_t count) {
    std::memcpy(static_cast<std::byte*>(to) + done, run, count);
  });
}

void Place::write(const void* from, std::size_t bytes) const {
  for_each_run(*this, bytes, [&](std::byte* run, std::size_t done, std::size_t count) {
    std::memcpy(run, static_cast<const std::byte*>(from) + done, count);
  });
}

Place locate(const Frame& frame, unsigned lane, Access access) {
  return find(frame, lane, access).place;
}

void require_shared(const Frame& frame, unsigned lane, const Access& access,
                    std::string_view what) {
  if (access.space != Space::generic || access.address >> 32 == ir::shared_window >> 32) return;
  frame.fail(ErrorKind::illegal_address, lane,
             fmt::format("{} at {:#x} is not in shared memory", what, access.address));
}

Places locate_lanes(const Frame& frame, u64 lanes, u64 bytes, bool writes) {
  Places places;
  Access access = access_of(frame, 0, bytes, writes);
  const auto offset = static_cast<s32>(frame.constant(2));
  Found last{};
  for (const unsigned lane : SetBits{lanes}) {
    const u64 address = frame.pair(0, lane) + offset;
    if (!last.around.holds(address, bytes) || (address & (access.alignment - 1)) != 0) {
      access.address = address;
      last = find(frame, lane, access);
    }
    places[lane] = {last.place.host + static_cast<s64>(address - access.address),
                    last.place.word_stride};
  }
  return places;
}

Access access_of(const Frame& frame, unsigned lane, u64 bytes, bool writes) {
  return {frame.source().space, frame.pair(0, lane) + static_cast<s32>(frame.constant(2)), bytes,
          frame.constant(3), writes};
}

Window find_window(const Frame& frame, u32 bytes, bool writes) {
  const unsigned lane = frame.source().is_scalar() ? 0 : frame.first_lane();
  const Access access = access_of(frame, lane, bytes, writes);
  const std::optional<Region> region = region_at(frame.wave, access.address);
  if (!region || !region->holds(access.address, bytes) || (writes && region->read_only)) return {};
  if (region->transient) return {};
  // The addresses that this step reaches while its base keeps this high word.
  const u32 low = frame.words(0)[lane];
  const u64 lowest = access.address - std::min<u64>(low, access.address - region->begin);
  const u64 highest =
      access.address + std::min<u64>(~low, region->begin + region->size - bytes - access.address);
  const u64 first = align_up(lowest, access.alignment);
  if (first > highest) return {};
  return {.host = host_pointer(first),
          .high = frame.words(1)[lane],
          .bias = static_cast<u32>(access.address - first) - low,
          .count = static_cast<u32>(std::min<u64>(highest - first + 1, ~u32{0}))};
}

void load_lanes(const Frame& frame) {
  const ir::Instruction& source = frame.source();
  const unsigned unused = is_signed(source.type) ? 32 - bits(source.type) : 0;
  for_each_word(frame, source.is_scalar() ? 1 : frame.active, source.results.size(), false,
                [&](Place place, unsigned lane, unsigned word, unsigned size) {
                  s32 value = 0;
                  place.read(&value, size);
                  frame.words(frame.result(word))[lane] = value << unused >> unused;
                });
}

void store_lanes(const Frame& frame) {
  for_each_word(frame, frame.active, frame.step->input_count - after_address, true,
                [&](Place place, unsigned lane, unsigned word, unsigned size) {
                  place.write(&frame.words(after_address + word)[lane], size);
                });
}

}  // namespace lanewise::executive
