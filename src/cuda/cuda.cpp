// libcuda.so.1: the CUDA driver API.
#include <algorithm>
#include <cstring>

#include "src/cuda/structures.h"

using namespace lanewise;
using namespace lanewise::driver;

namespace {

Context& given_or_current(const Context* handle) {
  return handle != nullptr ? checked<Context>(handle) : any_context();
}

Context* attach_context(unsigned flags) {
  require(flags == 0);
  ++context().attachments;
  return &context();
}

void detach_context(Context& context) {
  if (context.attachments == 0) return destroy_context(context);
  --context.attachments;
}

template <class T>
void wait_unmasked(Stream& stream, u64 address, T value, unsigned flags) {
  constexpr unsigned flush = 1U << 30;
  wait_value<T>(stream, address, value, flags & ~flush, ~T{0});
}

/// These tables are private to NVIDIA's libraries, which ask for several in a row.
void refuse_export_table(const void** /*table*/, const void* id) {
  // NVRTC asks for this one, and works without it.
  constexpr std::array<u64, 2> compiler_table{0x41cc'e63a'd351'91da, 0x28e3'33d5'264f'c0a5};
  static bool explained = false;
  const bool harmless =
      id != nullptr && std::memcmp(id, &compiler_table, sizeof(compiler_table)) == 0;
  require(!harmless && !std::exchange(explained, true), Status::not_supported);
  fail(ErrorKind::unsupported,
       "cuGetExportTable is not supported, so NVIDIA's own runtime and libraries cannot work. For "
       "the static runtime, link with `nvcc -cudart shared`; for cuBLAS, cuDNN and the like, use "
       "host code or kernels built from source");
}

/// The name of a call, and the versions of CUDA that brought its `_v2`, `_v3` and `_v4`.
struct Revisions {
  std::string_view name;
  std::array<int, 3> since;
};

/// Any other `_v2` is older than cuGetProcAddress.
constexpr Revisions revisions[] = {{"cuCtxCreate", {3020, 11040, 12050}},
                                   {"cuCtxGetDevice", {13000}},
                                   {"cuCtxSynchronize", {13000}},
                                   {"cuEventElapsedTime", {12080}},
                                   {"cuGetProcAddress", {12000}},
                                   {"cuGraphAddDependencies", {12030}},
                                   {"cuGraphAddKernelNode", {12000}},
                                   {"cuGraphAddNode", {12030}},
                                   {"cuGraphExecKernelNodeSetParams", {12000}},
                                   {"cuGraphExecUpdate", {12000}},
                                   {"cuGraphGetEdges", {12030}},
                                   {"cuGraphKernelNodeGetParams", {12000}},
                                   {"cuGraphKernelNodeSetParams", {12000}},
                                   {"cuGraphNodeGetDependencies", {12030}},
                                   {"cuGraphNodeGetDependentNodes", {12030}},
                                   {"cuGraphRemoveDependencies", {12030}},
                                   {"cuMemAdvise", {12020}},
                                   {"cuMemPrefetchAsync", {12020}},
                                   {"cuMemcpyBatchAsync", {13000}},
                                   {"cuStreamBeginCapture", {10010}},
                                   {"cuStreamGetCaptureInfo", {11030, 12030}},
                                   {"cuStreamGetCtx", {12050}},
                                   {"cuStreamUpdateCaptureDependencies", {12030}}};

}  // namespace

void driver::find_entry_point(const char* name, void*& function, int version, u64 flags,
                              int* outcome) {
  constexpr u64 per_thread = 2;
  require(name != nullptr && flags <= per_thread && version <= cuda_version);
  const auto symbol = [](const std::string& text) { return exported(revisions, text); };
  const Revisions* row = std::ranges::find(revisions, name, &Revisions::name);
  const std::array since = row != std::end(revisions) ? row->since : std::array{3020, 0, 0};
  const auto revision =
      1 + std::ranges::count_if(since, [&](int v) { return v != 0 && v <= version; });
  std::string chosen = fmt::format("{}_v{}", name, revision);
  if (symbol(chosen) == nullptr) chosen = name;
  function = symbol(chosen);
  for (const char* suffix : {"_ptds", "_ptsz"}) {
    if (flags == per_thread && symbol(chosen + suffix) != nullptr)
      function = symbol(chosen + suffix);
  }
  give(outcome, function != nullptr ? 0 : 1);
}

#define SYNC(name, ...) CALL_AND(_ptds, name, __VA_ARGS__)
#define STREAM(name, ...) CALL_AND(_ptsz, name, __VA_ARGS__)
#define V2(name, ...)      \
  CALL(name, __VA_ARGS__); \
  CALL(name##_v2, name##_body)
#define SHARED(name, ...) CALL(cu##name, __VA_ARGS__)
#define SHARED_STREAM(name, ...) STREAM(cu##name, __VA_ARGS__)
#include "src/cuda/calls.inc"
#include "src/driver/common_calls.inc"
#include "src/driver/mapping_calls.inc"
