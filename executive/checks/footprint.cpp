#include "executive/checks/footprint.h"

#include <algorithm>

#include "executive/interpreter/access.h"
#include "ir/ops/async.inc"
#include "ir/ops/exchange.inc"
#include "ir/ops/memory.inc"
#include "ir/ops/warp_matrix.inc"

namespace lanewise::executive::checks {
namespace {

namespace op = ir::op;
using ir::Space;

constexpr std::array<u32, 64> no_words{};

struct Spread {
  u32 lowest = 0, highest = 0;
  u32 stray_bits = 0;  ///< Of any offset.
  bool one_high_word = true;
};

/// Fills in `low + bias` for each lane. An idle lane takes the offset of the first active one.
template <unsigned count>
Spread spread(const u32* __restrict low, const u32* __restrict high, u32 bias, u64 lanes,
              u32* __restrict offsets) {
  const unsigned first = std::countr_zero(lanes);
  u32 differing = 0;
  if (lanes == low_bits(count)) {
    for (unsigned lane = 0; lane < count; ++lane) {
      offsets[lane] = low[lane] + bias;
      differing |= high[lane] ^ high[0];
    }
  } else {
    std::fill_n(offsets, count, low[first] + bias);
    for (const unsigned lane : SetBits{lanes}) {
      offsets[lane] = low[lane] + bias;
      differing |= high[lane] ^ high[first];
    }
  }
  // Signed, which the baseline's vectors compare. No window reaches past 2 GiB.
  s32 lowest = static_cast<s32>(offsets[0]), highest = lowest;
  u32 bits = 0;
  for (unsigned lane = 0; lane < count; ++lane) {
    lowest = std::min(lowest, static_cast<s32>(offsets[lane]));
    highest = std::max(highest, static_cast<s32>(offsets[lane]));
    bits |= offsets[lane];
  }
  return {static_cast<u32>(lowest), static_cast<u32>(highest), bits, differing == 0 && lowest >= 0};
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

}  // namespace

Shape Shape::of(const ir::Instruction& instruction) {
  const u32 results = instruction.results.size(), data = instruction.inputs.size() - first_data;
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

Patch& Footprint::fresh() {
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

/// Returns false unless all lanes are legal, and in one allocation or in their block's memory.
bool Footprint::add_together(const Frame& frame, const Request& request) {
  const Wave& wave = frame.wave;
  const unsigned first = std::countr_zero(request.lanes);
  const u64 base = u64{request.high[first]} << 32 | request.low[first];
  Patch& patch = fresh();
  u32 bias = request.offset;
  u64 size = wave.shared.count;
  if (request.space == Space::shared ||
      (request.space == Space::generic && base >> 32 == ir::shared_window >> 32)) {
    patch.memory = Memory::shared;
    patch.host = wave.shared.host;
    patch.address = u64{wave.block.rank} << block_address_bits;
    bias += wave.shared.bias;
  } else {
    const u64 address = base + request.offset;
    const Region& region = region_at(frame, address);
    if (region.size == 0 || (request.writes && region.read_only)) return false;
    // Offsets count from where the low word cannot have wrapped.
    const u64 below = std::min({address - region.begin, u64{request.low[first]}, u64{1} << 30});
    patch.memory = Memory::global;
    patch.address = address - below;
    if (patch.address % request.alignment != 0)
      patch.address = align_up(patch.address, request.alignment);
    patch.host = host_pointer(patch.address);
    bias -= static_cast<u32>(patch.address);
    size = std::min(region.begin + region.size, address + ~request.low[first] + request.bytes) -
           patch.address;
  }
  const u32* high = request.space == Space::shared ? no_words.data() : request.high;
  const Spread found =
      (wave.lockstep ? spread<64> : spread<32>)(request.low, high, bias, request.lanes,
                                                patch.offsets.data());
  if (!found.one_high_word || u64{found.highest} + request.bytes > size ||
      (found.stray_bits & (request.alignment - 1)) != 0) {
    return false;
  }
  patch.writes = request.writes;
  patch.bytes = request.bytes;
  patch.lanes = request.lanes;
  patch.lowest = found.lowest;
  patch.highest = found.highest;
  ++count_;
  return true;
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
  const ir::Instruction& source = frame.source();
  count_ = 0;
  if (source.is(op::async_copy)) {
    add_copy(frame, shape.bytes);
  } else {
    u64 lanes = shape.rows != 0 ? low_bits(shape.rows) & frame.active : frame.active;
    if (source.is_scalar()) lanes = 1;
    add(frame, {source.space, frame.words(0), frame.words(1), static_cast<s32>(frame.constant(2)),
                lanes, shape.bytes, frame.constant(3), shape.kind != Shape::Kind::read});
  }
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
