// libamdhip64: the HIP runtime of ROCm 6 and 7.
#include "src/hip/structures.h"

using namespace lanewise;
using namespace lanewise::driver;

const Status driver::impossible_shape = Status::invalid_configuration;

namespace {

constexpr Api this_api = Api::hip;
constexpr int hip_version = 70'100'000;

void find_entry_point(const char* name, void*& function, int /*version*/, u64 /*flags*/,
                      int* outcome) {
  require(name != nullptr);
  function = exported(&hip_version, std::string(name) + "R0600");
  if (function == nullptr) function = exported(&hip_version, name);
  give(outcome, function != nullptr ? 0 : 1);
  require(function != nullptr);
}

void best_block_of(int& grid, int& block, Function& function, std::size_t shared_bytes, int most) {
  best_block(grid, block, function, nullptr, shared_bytes, most);
}

void launch_timed(const void* function, const LaunchShape& shape, Stream& stream, void** arguments,
                  void** extra, const void* start, const void* stop) {
  if (start != nullptr) record_event(checked<Event>(start), stream, 0);
  launch(function, shape, stream, arguments, extra);
  if (stop != nullptr) record_event(checked<Event>(stop), stream, 0);
}

/// The grid is given in threads.
void launch_threads(const void* function, u32 x, u32 y, u32 z, u32 block_x, u32 block_y,
                    u32 block_z, std::size_t shared_bytes, Stream& stream, void** arguments,
                    void** extra, const void* start, const void* stop) {
  const Dim3 block{std::min(block_x, x), std::min(block_y, y), std::min(block_z, z)};
  require(block.volume() != 0, Status::invalid_configuration);
  if (x % block.x != 0 || y % block.y != 0 || z % block.z != 0)
    fail(ErrorKind::unsupported, "{}: the grid must be a whole number of blocks", entry().name);
  launch_timed(function, shape_of({x / block.x, y / block.y, z / block.z}, block, shared_bytes),
               stream, arguments, extra, start, stop);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
#define STREAM(name, ...) CALL_AND(_spt, name, __VA_ARGS__)
#define SHARED(name, ...) CALL(hip##name, __VA_ARGS__)
#define SHARED_SYNC(name, ...) STREAM(hip##name, __VA_ARGS__)
#define SHARED_STREAM(name, ...) STREAM(hip##name, __VA_ARGS__)
#include "src/cudart/runtime_calls.inc"
#include "src/driver/common_calls.inc"
#include "src/driver/mapping_calls.inc"
#include "src/hip/calls.inc"

LANEWISE_EXPORT Status hipGetLastError() { return last_error({this_api, __func__}, true); }
LANEWISE_EXPORT Status hipExtGetLastError() { return last_error({this_api, __func__}, true); }
LANEWISE_EXPORT Status hipPeekAtLastError() { return last_error({this_api, __func__}, false); }
LANEWISE_EXPORT Channels hipCreateChannelDesc(int x, int y, int z, int w, int kind) {
  return {x, y, z, w, kind};
}
LANEWISE_EXPORT const char* hipGetErrorName(Status status) {
  return name_of(describe(status) != nullptr ? status : Status::unknown, this_api);
}
LANEWISE_EXPORT const char* hipGetErrorString(Status status) {
  return describe(describe(status) != nullptr ? status : Status::unknown);
}

LANEWISE_EXPORT int hipGetStreamDeviceId(const void* stream) {
  int ordinal = -1;
  guarded({this_api, __func__}, [&] { ordinal = checked<Stream>(stream).owner->gpu->ordinal; });
  return ordinal;
}

LANEWISE_EXPORT Library* __hipRegisterFatBinary(const void* wrapper) {
  return register_code({this_api, __func__}, wrapper);
}

LANEWISE_EXPORT Status __hipPushCallConfiguration(Dim3 grid, Dim3 block, std::size_t shared_bytes,
                                                  void* stream) {
  return Configurations::push(grid, block, shared_bytes, stream);
}

LANEWISE_EXPORT Status __hipPopCallConfiguration(Dim3* grid, Dim3* block, std::size_t* shared_bytes,
                                                 void** stream) {
  return Configurations::pop(grid, block, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier)
