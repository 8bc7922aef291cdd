#include "src/driver/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "src/driver/stream.h"

namespace lanewise::driver {
namespace {

using Kind = Allocation::Kind;

Access access_from(const Gpu& gpu, const Allocation& allocation) {
  constexpr unsigned read_only_flag = 8;
  if (allocation.kind == Kind::mapped) return allocation.access.of(gpu.ordinal);
  if (allocation.pool) return allocation.pool->access.of(gpu.ordinal);
  if (allocation.kind == Kind::registered && !is_hip() && (allocation.flags & read_only_flag) != 0)
    return Access::read;
  const auto is_peer = [&](const auto& context) {
    return context->gpu == &gpu && context->peers.contains(allocation.owner);
  };
  return allocation.kind != Kind::device || std::ranges::any_of(platform().contexts, is_peer)
             ? Access::read_write
             : Access::none;
}

/// For the calls that synchronise the device on a GPU.
Context& context_outside_capture() {
  Context& current = context();
  forbid_unsafe_call();
  return current;
}

/// The runtime APIs give a null pointer for no bytes.
u64 allocate_as(Kind kind, std::size_t bytes) {
  Context& owner = context_outside_capture();
  require(bytes != 0 || !is_driver_api());
  if (bytes == 0) return 0;
  const auto allocation = new_allocation(owner, bytes);
  allocation->kind = kind;
  enter(allocation);
  return allocation->address;
}

void release_if(u64 address, bool (*may)(const Allocation&)) {
  if (address == 0 && is_driver_api()) return void(platform());
  if (!is_driver_api()) context();
  if (address == 0) return;
  const auto allocation = allocation_at(address);
  if (!allocation || allocation->address != address || allocation->is_variable) {
    context();
    fail(ErrorKind::invalid_value, "{:#x} is not the start of an allocation", address);
  }
  allocation->owner->require_healthy();
  forbid_unsafe_call();
  if (!may(*allocation))
    fail(ErrorKind::invalid_value, "{} cannot free the memory at {:#x}", entry().name, address);
  remove(address);
}

struct PointerValue {
  u64 value;
  std::size_t bytes;
};

/// `at` is null for an unknown address.
PointerValue pointer_value(int attribute, const Allocation* at, u64 address) {
  constexpr int tokens = 5;
  const Allocation none{};
  const Allocation& a = at != nullptr ? *at : none;
  const u64 known = at != nullptr ? 1 : 0, managed = a.kind == Kind::managed ? 1 : 0;
  const u64 type = a.is_host() ? 1 : 2;
  const int ordinal = at != nullptr ? a.owner->gpu->ordinal : -2;
  const PointerValue values[] = {
      {a.pool || a.kind == Kind::mapped ? 0 : address_of(a.owner), 8},
      {known * type, 4},
      {known * address, 8},                                             // For the device.
      {at == nullptr || a.is_host() || managed != 0 ? address : 0, 8},  // For the host.
      {0, 0},  // The tokens, which are for other drivers.
      {a.synchronous ? 1 : managed, 4},
      {known * a.id, 8},
      {managed, 4},
      {static_cast<u64>(ordinal), 4},
      {0, 4},  // Whether other processes can open it.
      {a.address, known * 8},
      {a.size, known * 8},
      {known, 4},  // Whether it is mapped.
      {0, 8},      // The kinds of shareable handle.
      {0, 4},      // RDMA.
      {known * static_cast<u64>(Access::read_write), 4},
      {address_of(a.pool.get()), 8},
      {a.size, 8},  // Of its mapping.
      {a.address, 8},
      {known * a.id, 8},
      {0, 4}};  // Hardware decompression.
  const std::size_t index = attribute - 1;
  require(index < std::size(values) && attribute != tokens);
  return values[index];
}

}  // namespace

Gpu& gpu_at(const Location& location) {
  require(location.type == Location::device);
  return gpu_at(location.id);
}

void AccessList::apply(const AccessRule* rules, std::size_t count) {
  require(rules != nullptr && count != 0);
  for (const auto& [location, access] : std::span(rules, count)) {
    require(access == Access::none || access == Access::read || access == Access::read_write);
    (*this)[gpu_at(location).ordinal] = access;
  }
}

void update_views(Allocation& allocation) {
  for (const Gpu& gpu : platform().gpus) {
    if (allocation.buffer && allocation.owner->gpu == &gpu) continue;
    const Access access = access_from(gpu, allocation);
    const auto view = allocation.views.find(gpu.ordinal);
    if (view != allocation.views.end() && view->second.first == access) continue;
    allocation.views.erase(gpu.ordinal);
    if (access == Access::none) continue;
    const char* name = allocation.is_host() ? "pinned host memory" : "mapped memory";
    allocation.views.try_emplace(
        gpu.ordinal, access,
        gpu.device.borrow({host_pointer(allocation.address), allocation.size}, name,
                          access == Access::read ? Permission::read_only : Permission::read_write));
  }
}

void update_views() {
  for (const auto& [address, allocation] : platform().allocations) update_views(*allocation);
}

void enter(const std::shared_ptr<Allocation>& allocation) {
  update_views(*allocation);
  if (platform().allocations.emplace(allocation->address, allocation).second && allocation->pool)
    count_in_pool(*allocation->pool, allocation->size);
}

void remove(u64 address) {
  const auto removed = platform().allocations.extract(address);
  if (removed && removed.mapped()->pool)
    count_in_pool(*removed.mapped()->pool, -removed.mapped()->size);
}

std::shared_ptr<Allocation> allocation_at(u64 address) {
  const auto& allocations = platform().allocations;
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  const auto& allocation = std::prev(after)->second;
  return address - allocation->address < allocation->size ? allocation : nullptr;
}

Allocation& known_allocation(u64 address) { return deref(allocation_at(address).get()); }

void release_all_of(const Context& owner) {
  std::vector<u64> owned;
  for (const auto& [address, allocation] : platform().allocations) {
    if (allocation->owner == &owner && allocation->kind != Kind::mapped) owned.push_back(address);
  }
  for (const u64 address : owned) remove(address);
  update_views();
}

std::shared_ptr<void> host_pages(std::size_t bytes) {
  constexpr std::size_t gap = 256;  // So that an overrun meets no other allocation.
  void* pages = bytes > SIZE_MAX - gap ? MAP_FAILED
                                       : mmap(nullptr, bytes + gap, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) fail(ErrorKind::out_of_memory, "cannot allocate {} bytes", bytes);
  return {pages, [bytes](void* start) { munmap(start, bytes + gap); }};
}

std::shared_ptr<Allocation> new_allocation(Context& owner, std::size_t bytes) {
  const Buffer buffer = owner.gpu->device.allocate(bytes);
  return std::make_shared<Allocation>(
      Allocation{Kind::device, buffer.address(), bytes, &owner, 0, false, nullptr, buffer});
}

u64 allocate(std::size_t bytes) { return allocate_as(Kind::device, bytes); }

u64 allocate_pitched(std::size_t& pitch, std::size_t width, std::size_t height) {
  const std::size_t rounded = align_up(width, is_hip() ? 256 : 512);
  std::size_t bytes = 0;
  require(rounded >= width && !__builtin_mul_overflow(rounded, height, &bytes),
          Status::out_of_memory);
  pitch = bytes != 0 ? rounded : 0;
  return allocate(bytes);
}

u64 allocate_managed(std::size_t bytes, unsigned flags) {
  require(flags == 1 || flags == 2);
  return allocate_as(Kind::managed, bytes);
}

u64 allocate_pinned(std::size_t bytes, unsigned flags) {
  Context& owner = context_outside_capture();
  require(flags <= 7 || is_hip());
  if (bytes == 0) return 0;
  const std::shared_ptr<void> pages = host_pages(bytes);
  const u64 address = address_of(pages.get());
  enter(std::make_shared<Allocation>(
      Allocation{Kind::pinned, address, bytes, &owner, flags, false, pages}));
  return address;
}

void release(u64 address) {
  release_if(address, [](const Allocation& a) {
    return a.kind == Kind::device || a.kind == Kind::managed ||
           (is_hip() && a.kind == Kind::pinned);
  });
}

void release_pinned(u64 address) {
  release_if(address, [](const Allocation& a) { return a.kind == Kind::pinned; });
}

void register_host(u64 address, std::size_t bytes, unsigned flags) {
  Context& owner = context_outside_capture();
  require(address != 0 && bytes != 0 && address + bytes > address && flags < 16);
  const auto& allocations = platform().allocations;
  if (const auto after = allocations.lower_bound(address + bytes); after != allocations.begin()) {
    const Allocation& last = *std::prev(after)->second;
    require(last.address + last.size <= address, last.kind == Kind::registered
                                                     ? Status::host_memory_already_registered
                                                     : Status::invalid_value);
  }
  enter(std::make_shared<Allocation>(Allocation{Kind::registered, address, bytes, &owner, flags}));
}

void unregister_host(u64 address) {
  context_outside_capture();
  require(address != 0);
  const auto allocation = allocation_at(address);
  require(allocation != nullptr, Status::host_memory_not_registered);
  require(allocation->kind == Kind::registered && allocation->address == address);
  remove(address);
}

void memory_info(std::size_t* free, std::size_t* total) {
  const u64 used = context().gpu->device.bytes_in_use();
  give(free, platform().info.memory_bytes - used);
  give(total, platform().info.memory_bytes);
}

void address_range(u64* start, std::size_t* bytes, u64 address) {
  context();
  const auto allocation = allocation_at(address);
  require(allocation != nullptr, Status::not_found);
  give(start, allocation->address);
  give(bytes, allocation->size);
}

u64 device_pointer(u64 host_address, unsigned flags) {
  context();
  const Allocation& allocation = known_allocation(host_address);
  require(flags == 0 && (allocation.is_host() || allocation.kind == Kind::managed));
  return host_address;
}

unsigned host_flags(u64 address) {
  constexpr unsigned mapped_flag = 2;
  const Allocation& allocation = known_allocation(device_pointer(address, 0));
  return is_hip() ? allocation.flags : allocation.flags | mapped_flag;
}

void require_managed(u64 address, std::size_t bytes) {
  context();
  const Allocation& allocation = known_allocation(address);
  require(allocation.kind == Kind::managed && bytes != 0 &&
          bytes <= allocation.size - (address - allocation.address));
}

void pointer_attribute(void* result, int attribute, u64 address) {
  constexpr int host_address = 4;
  const auto [value, bytes] = pointer_value(attribute, &known_allocation(address), address);
  require(result != nullptr && (attribute != host_address || value != 0));
  std::memcpy(result, &value, bytes);
}

void set_pointer_attribute(const unsigned& value, int attribute, u64 address) {
  constexpr int synchronous = 6;
  require(attribute == synchronous);
  known_allocation(address).synchronous = value != 0;
}

void pointer_attributes(unsigned count, const int* attributes, void** results, u64 address) {
  const auto allocation = allocation_at(address);
  require(count != 0 && attributes != nullptr && results != nullptr);
  for (unsigned i = 0; i < count; ++i) {
    const auto [value, bytes] = pointer_value(attributes[i], allocation.get(), address);
    require(results[i] != nullptr);
    std::memcpy(results[i], &value, bytes);
  }
}

}  // namespace lanewise::driver
