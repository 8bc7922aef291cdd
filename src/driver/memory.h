// Allocations of every kind, and which devices' kernels may use them.
#pragma once

#include <span>

#include "executive/memory/region.h"
#include "src/driver/context.h"

namespace lanewise::driver {

using executive::address_of;
using executive::host_pointer;

/// CUmemLocation and its twins.
struct Location {
  static constexpr int device = 1;
  int type, id;
};

/// CUmemAccess_flags and its twins.
enum class Access : int { none = 0, read = 1, read_write = 3 };  // NOLINT(performance-enum-size)

struct AccessRule {
  Location location;
  Access access;
};

/// Checks the location, which must be a device.
Gpu& gpu_at(const Location& location);

/// What each device may do, by ordinal. One that is not listed may do nothing.
struct AccessList : std::map<int, Access> {
  [[nodiscard]] Access of(int ordinal) const {
    return contains(ordinal) ? at(ordinal) : Access::none;
  }
  void apply(const AccessRule* rules, std::size_t count);
};

/// Memory is never kept back, so a pool only counts.
struct Pool : Object {
  static constexpr Status bad_handle = Status::invalid_value;
  Gpu* gpu = nullptr;
  AccessList access;
  u64 most_bytes = 0;                         ///< No limit if zero.
  std::array<u64, 9> attributes{0, 1, 1, 1};  ///< As the APIs number them.
};

struct Allocation {
  enum class Kind : u8 { device, managed, pinned, registered, mapped };

  [[nodiscard]] bool is_host() const { return kind == Kind::pinned || kind == Kind::registered; }

  Kind kind;
  u64 address, size;
  Context* owner;
  unsigned flags = 0;
  bool is_variable = false;       ///< Its module owns it.
  std::shared_ptr<void> storage;  ///< Keeps the bytes, unless `buffer` or the client does.
  std::optional<Buffer> buffer;   ///< On its owner's device.
  std::shared_ptr<Pool> pool;
  AccessList access;                               ///< For mapped memory.
  std::map<int, std::pair<Access, Buffer>> views;  ///< On other devices, by ordinal.
  u64 id = next_id();
  bool synchronous = false;  ///< What the client set; copies always are.
};

/// Makes it known by its address, and to the kernels that may use it.
void enter(const std::shared_ptr<Allocation>& allocation);
void remove(u64 address);
/// The allocation that holds this byte, or null.
std::shared_ptr<Allocation> allocation_at(u64 address);
/// The same, but it must exist.
Allocation& known_allocation(u64 address);
/// Call these after a change to who may use what.
void update_views(Allocation& allocation);
void update_views();
void release_all_of(const Context& owner);

/// Zeroed pages that the host owns.
std::shared_ptr<void> host_pages(std::size_t bytes);
std::shared_ptr<Allocation> new_allocation(Context& owner, std::size_t bytes);

u64 allocate(std::size_t bytes);
u64 allocate_pitched(std::size_t& pitch, std::size_t width, std::size_t height);
u64 allocate_managed(std::size_t bytes, unsigned flags);
u64 allocate_pinned(std::size_t bytes, unsigned flags);
void release(u64 address);
void release_pinned(u64 address);
void register_host(u64 address, std::size_t bytes, unsigned flags);
void unregister_host(u64 address);

void memory_info(std::size_t* free, std::size_t* total);
void address_range(u64* start, std::size_t* bytes, u64 address);
u64 device_pointer(u64 host_address, unsigned flags);
unsigned host_flags(u64 address);
/// Advice and prefetches change nothing, so they only check their range.
void require_managed(u64 address, std::size_t bytes);
void pointer_attribute(void* result, int attribute, u64 address);
void set_pointer_attribute(const unsigned& value, int attribute, u64 address);
/// Unlike the call for one attribute, it gives zeros for an unknown address.
void pointer_attributes(unsigned count, const int* attributes, void** results, u64 address);

/// CUmemPoolProps and its twins.
struct PoolProperties {
  int type, handle_types;
  Location location;
  void* security;
  std::size_t most_bytes;
};

Pool* default_pool(Gpu& gpu);
Pool* current_pool(Gpu& gpu);
void set_pool(Gpu& gpu, Pool& pool);
Pool* create_pool(const PoolProperties& properties);
void destroy_pool(Pool& pool);
void pool_attribute(Pool& pool, int attribute, void* result);
void set_pool_attribute(Pool& pool, int attribute, const void* value);
void set_pool_access(Pool& pool, const AccessRule* rules, std::size_t count);
Access pool_access(Pool& pool, const Location& location);
std::shared_ptr<Allocation> new_allocation(Pool& pool, std::size_t bytes);
void count_in_pool(Pool& pool, s64 bytes);

/// CUmemAllocationProp and its twin.
struct PhysicalProperties {
  int type, handle_types;
  Location location;
  void* security;
  u64 flags;
};

/// Memory with no address until it is mapped.
struct Physical : Object {
  static constexpr Status bad_handle = Status::invalid_value;
  ~Physical() override;
  int file = -1;
  std::size_t size = 0;
  unsigned references = 1;
  PhysicalProperties properties{};
};

std::size_t granularity(const PhysicalProperties& properties, int option);
u64 reserve_addresses(std::size_t bytes, std::size_t alignment, u64 hint, u64 flags);
void free_addresses(u64 address, std::size_t bytes);
Physical* create_physical(std::size_t bytes, const PhysicalProperties& properties, u64 flags);
Physical* retain_physical(u64 address);
void release_physical(Physical& physical);
void map(u64 address, std::size_t bytes, std::size_t offset, Physical& physical, u64 flags);
void unmap(u64 address, std::size_t bytes);
void set_access(u64 address, std::size_t bytes, const AccessRule* rules, std::size_t count);
u64 mapped_access(const Location& location, u64 address);

}  // namespace lanewise::driver
