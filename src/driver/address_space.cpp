// Memory that clients manage themselves: pools, and physical memory mapped at reserved addresses.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "src/driver/memory.h"

namespace lanewise::driver {
namespace {

constexpr int pinned_type = 1;
constexpr std::size_t release_threshold = 4, reserved = 5, most_reserved = 6, used = 7,
                      most_used = 8;

Pool& new_pool(Gpu& gpu) {
  auto& pool = make<Pool>(nullptr);
  pool.gpu = &gpu;
  pool.access[gpu.ordinal] = Access::read_write;
  return pool;
}

std::size_t pool_attribute_bytes(std::size_t attribute) {
  require(attribute >= 1 && attribute <= most_used);
  return attribute < release_threshold ? sizeof(int) : sizeof(u64);
}

void require_unshared(int handle_types) {
  if (handle_types != 0)
    fail(ErrorKind::unsupported, "{}: memory cannot be shared with other processes", entry().name);
}

/// The size of each, by its start.
std::map<u64, std::size_t>& reservations() {
  static auto& table = *new std::map<u64, std::size_t>;
  return table;
}

std::size_t granule() { return platform().info.is_amd ? 4096 : 2 << 20; }

void* map_nothing(u64 address, std::size_t bytes, int flags) {
  return mmap(host_pointer(address), bytes, PROT_NONE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

bool has_allocations(u64 address, std::size_t bytes) {
  const auto next = platform().allocations.lower_bound(address);
  return allocation_at(address) ||
         (next != platform().allocations.end() && next->first - address < bytes);
}

/// What a mapped allocation keeps.
struct Mapping {
  ~Mapping() { map_nothing(address, bytes, MAP_FIXED); }
  u64 address;
  std::size_t bytes;
  std::shared_ptr<Physical> physical;
};

/// The mappings that make up exactly this range.
std::vector<Allocation*> mappings_of(u64 address, std::size_t bytes) {
  std::vector<Allocation*> mappings;
  require(bytes != 0);
  for (u64 done = 0; done != bytes; done += mappings.back()->size) {
    Allocation& next = known_allocation(address + done);
    require(next.kind == Allocation::Kind::mapped && next.address == address + done &&
            next.size <= bytes - done);
    mappings.push_back(&next);
  }
  return mappings;
}

}  // namespace

Pool* default_pool(Gpu& gpu) {
  if (gpu.default_pool == nullptr) gpu.default_pool = &new_pool(gpu);
  return gpu.default_pool;
}

Pool* current_pool(Gpu& gpu) { return gpu.pool != nullptr ? gpu.pool : default_pool(gpu); }

void set_pool(Gpu& gpu, Pool& pool) {
  require(pool.gpu == &gpu);
  gpu.pool = &pool;
}

Pool* create_pool(const PoolProperties& properties) {
  require(properties.type == pinned_type);
  require_unshared(properties.handle_types);
  Pool& pool = new_pool(gpu_at(properties.location));
  pool.most_bytes = properties.most_bytes;
  return &pool;
}

void destroy_pool(Pool& pool) {
  require(&pool != pool.gpu->default_pool);
  if (pool.gpu->pool == &pool) pool.gpu->pool = nullptr;
  retire(pool);
}

void pool_attribute(Pool& pool, int attribute, void* result) {
  const std::size_t bytes = pool_attribute_bytes(attribute);
  require(result != nullptr);
  std::memcpy(result, &pool.attributes[attribute], bytes);
}

void set_pool_attribute(Pool& pool, int attribute, const void* value) {
  const std::size_t bytes = pool_attribute_bytes(attribute), which = attribute;
  require(value != nullptr && which != reserved && which != used);
  u64 number = 0;
  std::memcpy(&number, value, bytes);
  require(which <= release_threshold || number == 0);
  pool.attributes[which] = number;
}

void set_pool_access(Pool& pool, const AccessRule* rules, std::size_t count) {
  AccessList access = pool.access;
  access.apply(rules, count);
  require(access.of(pool.gpu->ordinal) == Access::read_write, Status::invalid_device);
  pool.access = access;
  update_views();
}

Access pool_access(Pool& pool, const Location& location) {
  return pool.access.of(gpu_at(location).ordinal);
}

std::shared_ptr<Allocation> new_allocation(Pool& pool, std::size_t bytes) {
  require(pool.most_bytes == 0 || bytes <= pool.most_bytes - pool.attributes[used],
          Status::out_of_memory);
  auto allocation =
      new_allocation(context().gpu == pool.gpu ? context() : *pool.gpu->primary, bytes);
  allocation->pool = share(pool);
  return allocation;
}

void count_in_pool(Pool& pool, s64 bytes) {
  auto& values = pool.attributes;
  values[reserved] = values[used] += bytes;
  for (const std::size_t most : {most_reserved, most_used})
    values[most] = std::max(values[most], values[used]);
}

Physical::~Physical() {
  if (file >= 0) close(file);
}

std::size_t granularity(const PhysicalProperties& /*properties*/, int option) {
  require(option == 0 || option == 1);
  return granule();
}

u64 reserve_addresses(std::size_t bytes, std::size_t alignment, u64 hint, u64 flags) {
  require(bytes != 0 && bytes % granule() == 0 && std::popcount(alignment) <= 1 && flags == 0);
  alignment = std::max(alignment, granule());
  require(bytes + alignment > bytes, Status::out_of_memory);
  void* room = map_nothing(hint, bytes + alignment, 0);
  require(room != MAP_FAILED, Status::out_of_memory);
  const u64 start = align_up(address_of(room), alignment), before = start - address_of(room);
  if (before != 0) munmap(room, before);
  munmap(host_pointer(start + bytes), alignment - before);
  reservations()[start] = bytes;
  return start;
}

void free_addresses(u64 address, std::size_t bytes) {
  const auto found = reservations().find(address);
  require(found != reservations().end() && found->second == bytes &&
          !has_allocations(address, bytes));
  munmap(host_pointer(address), bytes);
  reservations().erase(found);
}

Physical* create_physical(std::size_t bytes, const PhysicalProperties& properties, u64 flags) {
  require(bytes != 0 && bytes % granule() == 0 && properties.type == pinned_type && flags == 0);
  gpu_at(properties.location);
  require_unshared(properties.handle_types);
  const auto physical = std::make_shared<Physical>();
  physical->file = memfd_create("lanewise", MFD_CLOEXEC);
  physical->size = bytes;
  physical->properties = properties;
  require(bytes <= platform().info.memory_bytes && ftruncate(physical->file, bytes) == 0,
          Status::out_of_memory);
  publish(physical);
  return physical.get();
}

Physical* retain_physical(u64 address) {
  const Allocation& allocation = known_allocation(address);
  require(allocation.kind == Allocation::Kind::mapped);
  const auto& physical = static_cast<Mapping*>(allocation.storage.get())->physical;
  ++physical->references;
  publish(physical);
  return physical.get();
}

void release_physical(Physical& physical) {
  if (--physical.references == 0) retire(physical);
}

void map(u64 address, std::size_t bytes, std::size_t offset, Physical& physical, u64 flags) {
  const auto after = reservations().upper_bound(address);
  require(after != reservations().begin() && flags == 0 && bytes != 0);
  const auto [start, size] = *std::prev(after);
  require(executive::Region{start, size}.holds(address, bytes) &&
          executive::Region{0, physical.size}.holds(offset, bytes) &&
          (address | bytes | offset) % granule() == 0 && !has_allocations(address, bytes));
  const std::shared_ptr<Mapping> mapping(new Mapping{address, bytes, share(physical)});
  require(mmap(host_pointer(address), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
               physical.file, offset) != MAP_FAILED,
          Status::out_of_memory);
  enter(std::make_shared<Allocation>(Allocation{Allocation::Kind::mapped, address, bytes,
                                                gpu_at(physical.properties.location).primary, 0,
                                                false, mapping}));
}

void unmap(u64 address, std::size_t bytes) {
  for (const Allocation* mapping : mappings_of(address, bytes)) remove(mapping->address);
}

void set_access(u64 address, std::size_t bytes, const AccessRule* rules, std::size_t count) {
  for (Allocation* mapping : mappings_of(address, bytes)) {
    mapping->access.apply(rules, count);
    update_views(*mapping);
  }
}

u64 mapped_access(const Location& location, u64 address) {
  const Allocation& allocation = known_allocation(address);
  require(allocation.kind == Allocation::Kind::mapped);
  return static_cast<u64>(allocation.access.of(gpu_at(location).ordinal));
}

}  // namespace lanewise::driver
