// What the files of libcuda share.
#pragma once

#include "src/driver/export.h"

namespace lanewise::driver {

constexpr Api this_api = Api::cuda_driver;
constexpr int cuda_version = 13000;

/// The function that `name` stands for in a version of CUDA, as cuGetProcAddress gives it.
void find_entry_point(const char* name, void*& function, int version, u64 flags, int* outcome);

struct Driver {
  struct {
    [[nodiscard]] static DeviceInfo info() { return platform().info; }
  } device;
};

/// Runs a call that needs a current context.
template <class Body>
Status in_context(Body body) {
  return guarded({this_api, "cuTensorMap"}, [&] {
    context();
    body(Driver{});
  });
}

}  // namespace lanewise::driver
