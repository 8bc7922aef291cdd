#include "executive/checks/footprint.h"

#include <algorithm>
#include <cstring>

#include "executive/interpreter/access.h"
#include "ir/ops/async.inc"
#include "ir/ops/exchange.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/tensor_memory.inc"
#include "ir/ops/warp_matrix.inc"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using ir::Space;

constexpr std::array<u32, 64> no_words{};

/// Fills in the patch's offsets, `low + bias` for each lane, and their range. An idle lane takes
/// the offset of the first active one. Returns false unless all are aligned and end within `size`.
template <unsigned count>
[[gnu::always_inline]] inline bool spread(const u32* __restrict low, u32 bias, u64 lanes,
                                          u32 alignment, u64 size, Patch& patch) {
  using Words = u32 __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  const u32 first = low[std::countr_zero(lanes)] + bias;
  // The baseline has no minimum of integers. These are in the order of the floats with their bits.
  constexpr u32 too_far = 1U << 31 | 1U << 30;
  Words bits = {};
  Floats lowest = __builtin_bit_cast(Floats, bits + first), highest = lowest;
  const auto go_through = [&](bool all) __attribute__((always_inline)) {
#pragma unroll
    for (unsigned lane = 0; lane < count; lane += 4) {
      Words offsets;
      std::memcpy(&offsets, low + lane, sizeof(offsets));
      offsets += bias;
      if (!all)
        offsets = (static_cast<u32>(lanes >> lane) & Words{1, 2, 4, 8}) != 0 ? offsets : first;
      std::memcpy(&patch.offsets[lane], &offsets, sizeof(offsets));
      bits |= offsets;
      const auto floats = __builtin_bit_cast(Floats, offsets);
      lowest = lowest < floats ? lowest : floats;
      highest = highest > floats ? highest : floats;
    }
  };
  lanes == low_bits(count) ? go_through(true) : go_through(false);
  patch.lanes = lanes;
  patch.lowest = std::bit_cast<u32>(std::min({lowest[0], lowest[1], lowest[2], lowest[3]}));
  patch.highest = std::bit_cast<u32>(std::max({highest[0], highest[1], highest[2], highest[3]}));
  return (__builtin_reduce_or(bits) & (too_far | (alignment - 1))) == 0 &&
         u64{patch.highest} + patch.bytes <= size;
}

bool has_one_high_word(const u32* high, u64 lanes, unsigned count) {
  const u32 first = high[std::countr_zero(lanes)];
  u32 differing = 0;
  for (unsigned lane = 0; lane < count; ++lane) differing |= high[lane] ^ first;
  if (differing == 0) return true;
  differing = 0;
  for (const unsigned lane : SetBits{lanes}) differing |= high[lane] ^ first;
  return differing == 0;
}

/// The address in the cluster's shared memory, if the byte is there.
std::optional<u64> shared_address(const Wave& wave, const std::byte* host) {
  for (const auto& block : wave.block.cluster.blocks) {
    const u64 inside = address_of(host) - address_of(block->shared.data());
    if (inside < wave.shared.count) return u64{block->rank} << block_address_bits | inside;
  }
  return std::nullopt;
}

std::optional<u64> tensor_address(const Wave& wave, const std::byte* host) {
  for (const auto& block : wave.block.cluster.blocks) {
    if (block->tensor_memory.is_empty()) continue;
    const u64 inside = address_of(host) - address_of(block->tensor_memory.cell(0, 0));
    if (inside >> block_address_bits == 0) return u64{block->rank} << block_address_bits | inside;
  }
  return std::nullopt;
}

void set_single(Patch& patch, const Touch& touch, u64 address) {
  patch.memory = touch.memory;
  patch.writes = touch.writes;
  patch.bytes = touch.bytes;
  patch.lanes = u64{1} << touch.lane;
  patch.host = const_cast<std::byte*>(touch.host);
  patch.address = address;
  patch.lowest = patch.highest = patch.offsets[touch.lane] = 0;
}

Shape sized(const ir::Instruction& instruction) {
  using Kind = Shape::Kind;
  const u32 results = instruction.results.size(), data = instruction.inputs.size() - after_address;
  const auto piece = [&] { return std::min(bits(instruction.type) / 8, 4U); };
  if (instruction.is(op::load)) return {Kind::read, piece() * results};
  if (instruction.is(op::store)) return {Kind::write, piece() * data};
  if (instruction.is(op::atomic) || instruction.is(op::atomic_update))
    return {Kind::update, piece() * results};
  if (instruction.is(op::load_matrix)) return {Kind::read, 16, 8 * results};
  if (instruction.is(op::store_matrix)) return {Kind::write, 16, 8 * data};
  if (instruction.is(op::async_copy)) return {Kind::write, instruction.inputs[3].value};
  if (instruction.is(op::mbarrier_init)) return {Kind::write, sizeof(u64)};
  if (instruction.is(op::mbarrier_update) || instruction.is(op::mbarrier_test))
    return {Kind::read, sizeof(u64)};
  return {};
}

}  // namespace

u64 Patch::apart_by(u32 step) const {
  using Words = u32 __attribute__((ext_vector_type(16)));
  using Bits = bool __attribute__((ext_vector_type(16)));
  if ((lanes & lanes << 1) == 0) return 0;
  u64 found = 0;
  // Windows of 16 lanes. The last one overlaps the one before it, so as to end at lane 63.
  for (unsigned next = 1; next < std::bit_width(lanes); next += 16) {
    const unsigned first = std::min(next, 48U);
    Words before, own;
    std::memcpy(&before, &offsets[first - 1], sizeof(before));
    std::memcpy(&own, &offsets[first], sizeof(own));
    found |= u64{__builtin_bit_cast(u16, __builtin_convertvector(before + step == own, Bits))}
             << first;
  }
  return found & lanes & lanes << 1;
}

Shape Shape::of(const ir::Instruction& instruction) {
  Shape shape = sized(instruction);
  shape.space = instruction.space;
  shape.scalar = instruction.is_scalar();
  shape.copies = instruction.is(op::async_copy);
  shape.reads_units =
      instruction.is(op::mma) || instruction.is(op::tmem_product) || instruction.is(op::tmem_copy);
  return shape;
}

inline Patch& Footprint::fresh() {
  if (count_ == patches_.size()) patches_.emplace_back();
  return patches_[count_];
}

const Region& Footprint::region_at(const Frame& frame, u64 address) {
  for (const Region& region : regions_) {
    if (region.holds(address, 1)) return region;
  }
  Region& region = regions_[next_region_++ % regions_.size()];
  const Launch& launch = frame.wave.launch;
  region = {address_of(launch.parameters.data()), launch.parameters.size(), true};
  if (!region.holds(address, 1)) region = launch.memory.find(address).value_or(Region{});
  if (region.transient) region = {};
  return region;
}

/// Returns false unless all lanes are legal, and in their block's own memory.
[[gnu::always_inline]] inline bool Footprint::add_shared(const Frame& frame,
                                                         const Request& request) {
  const Wave& wave = frame.wave;
  Patch& patch = fresh();
  patch.memory = Memory::shared;
  patch.writes = request.writes;
  patch.bytes = request.bytes;
  patch.host = wave.shared.host;
  patch.address = u64{wave.block.rank} << block_address_bits;
  const u32 bias = request.offset + wave.shared.bias, size = wave.shared.count;
  const bool fits =
      wave.lockstep ? spread<64>(request.low, bias, request.lanes, request.alignment, size, patch)
                    : spread<32>(request.low, bias, request.lanes, request.alignment, size, patch);
  count_ += fits ? 1 : 0;
  return fits;
}

/// The same, or in one allocation.
bool Footprint::add_together(const Frame& frame, const Request& request) {
  const unsigned first = std::countr_zero(request.lanes);
  if (request.space != Space::shared &&
      !has_one_high_word(request.high, request.lanes, frame.wave.lanes))
    return false;
  if (request.space == Space::shared ||
      (request.space == Space::generic && request.high[first] == ir::shared_window >> 32)) {
    return add_shared(frame, request);
  }
  const u64 address = (u64{request.high[first]} << 32 | request.low[first]) + request.offset;
  const Region& region = region_at(frame, address);
  if (region.size == 0 || (request.writes && region.read_only)) return false;
  // Offsets count from where the low word cannot have wrapped.
  const u64 below = std::min({address - region.begin, u64{request.low[first]}, u64{1} << 29});
  Patch& patch = fresh();
  patch.memory = Memory::global;
  patch.writes = request.writes;
  patch.bytes = request.bytes;
  patch.address = (address - below + request.alignment - 1) & ~u64{request.alignment - 1};
  patch.host = host_pointer(patch.address);
  const u32 bias = request.offset - static_cast<u32>(patch.address);
  const u64 size =
      std::min(region.begin + region.size, address + ~request.low[first] + request.bytes) -
      patch.address;
  const bool fits =
      frame.wave.lockstep
          ? spread<64>(request.low, bias, request.lanes, request.alignment, size, patch)
          : spread<32>(request.low, bias, request.lanes, request.alignment, size, patch);
  count_ += fits ? 1 : 0;
  return fits;
}

/// Local memory lies word by word, so each word of an access is a patch, or each byte if it must.
void Footprint::add_local(const Frame& frame, const Request& request) {
  const Wave& wave = frame.wave;
  const u32 size = wave.launch.program.kernel.local_bytes, stride = wave.lanes * sizeof(u32);
  u32 piece = std::min(request.bytes, 4U);
  for (const unsigned lane : SetBits{request.lanes}) {
    const u32 address = request.low[lane] + request.offset;
    if (u64{address} + request.bytes > size) return;  // The instruction itself fails.
    if (address % 4 + piece > 4) piece = 1;
  }
  for (u32 done = 0; done < request.bytes; done += piece, ++count_) {
    Patch& patch = fresh();
    set_single(patch, {Memory::local, request.writes, 0, wave.local.data(), piece}, 0);
    patch.lanes = request.lanes;
    for (const unsigned lane : SetBits{request.lanes}) {
      const u32 address = request.low[lane] + request.offset + done;
      patch.offsets[lane] = address / 4 * stride + lane * 4 + address % 4;
    }
  }
}

void Footprint::add(const Frame& frame, const Request& request) {
  if (request.lanes == 0) return;
  if (request.space == Space::local) return add_local(frame, request);
  Request rest = request;
  if (request.space == Space::generic) {
    Request local = request;
    for (const unsigned lane : SetBits{request.lanes})
      rest.lanes ^= u64{request.high[lane] == ir::local_window >> 32} << lane;
    local.lanes ^= rest.lanes;
    if (local.lanes != 0) add_local(frame, local);
  }
  if (rest.lanes == 0 || add_together(frame, rest)) return;
  for (const unsigned lane : SetBits{rest.lanes}) {
    const u64 address = (u64{rest.high[lane]} << 32 | rest.low[lane]) + rest.offset;
    const Access access{rest.space, address, rest.bytes, rest.alignment, rest.writes};
    const std::byte* host = executive::locate(frame, lane, access).host;
    if (const std::optional<u64> shared = shared_address(frame.wave, host)) {
      set_single(fresh(), {Memory::shared, rest.writes, lane, host, rest.bytes}, *shared);
      ++count_;
    } else if (address_of(host) == address) {
      set_single(fresh(), {Memory::global, rest.writes, lane, host, rest.bytes}, address);
      ++count_;
    }
  }
}

/// The lanes of an `async_copy` that read less than all their bytes count only as writers.
void Footprint::add_copy(const Frame& frame, u32 bytes) {
  constexpr unsigned destination = 4, read_size = 6;
  u64 readers = 0;
  for (const unsigned lane : frame.lanes())
    readers |= u64{frame.words(read_size)[lane] == bytes} << lane;
  add(frame, {Space::global, frame.words(0), frame.words(1), static_cast<s32>(frame.constant(2)),
              readers, bytes, bytes, false});
  add(frame, {Space::shared, frame.words(destination), no_words.data(),
              static_cast<s32>(frame.constant(destination + 1)), frame.active, bytes, bytes, true});
}

void Footprint::locate(const Frame& frame, const Shape& shape) {
  count_ = 0;
  if (shape.copies) return add_copy(frame, shape.bytes);
  const u64 lanes = shape.rows != 0 ? low_bits(shape.rows) & frame.active : frame.active;
  const Request request{shape.space,
                        frame.words(0),
                        frame.words(1),
                        static_cast<s32>(frame.constant(2)),
                        shape.scalar ? 1 : lanes,
                        shape.bytes,
                        frame.constant(3),
                        shape.kind != Shape::Kind::read};
  if (shape.space != Space::shared || request.lanes == 0 || !add_shared(frame, request))
    add(frame, request);
}

bool Footprint::start_units(const Frame& frame, const Patch& patch) {
  if (!shapes_[frame.step->instruction].reads_units || patch.memory != Memory::shared) return false;
  const u32 offset = patch.address & low_bits(block_address_bits);
  units_.memory = Memory::shared;
  units_.bytes = patch.bytes;
  units_.host = patch.host - offset;
  units_.address = patch.address - offset;
  units_.offsets[0] = offset;
  units_limit_ = frame.wave.shared.count;
  unit_count_ = 1;
  return true;
}

const Patch& Footprint::take_units() {
  const std::span offsets = std::span(units_.offsets).first(std::exchange(unit_count_, 0));
  units_.lanes = low_bits(offsets.size());
  units_.lowest = std::ranges::min(offsets);
  units_.highest = std::ranges::max(offsets);
  return units_;
}

const Patch* Footprint::patch_of(const Frame& frame, const Touch& touch) {
  std::optional<u64> address = address_of(touch.host);
  if (touch.memory == Memory::shared) address = shared_address(frame.wave, touch.host);
  if (touch.memory == Memory::tensor) address = tensor_address(frame.wave, touch.host);
  if (!address || touch.bytes == 0) return nullptr;
  set_single(touched_, touch, *address);
  return &touched_;
}

}  // namespace lanewise::executive::checks
