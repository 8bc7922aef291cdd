#include "src/ocelot/ocelot.h"

#include <cstdio>
#include <cstdlib>

#include "ir/base.h"
#include "src/ocelot/kernel_cache.h"
#include "src/ocelot/pytest_output.h"

namespace lanewise::ocelot {
namespace {

u32 count(int value, std::string_view what) {
  if (value < 0) fail(ErrorKind::invalid_value, "ptx_run was given {} as {}", value, what);
  return value;
}

Dim3 extent(int x, int y, int z, std::string_view what) {
  return {count(x, what), count(y, what), count(z, what)};
}

void run(const char* text, std::span<void* const> values, const LaunchShape& shape) {
  // It is never destroyed, since other threads may launch while the process exits.
  static KernelCache& cache = *new KernelCache;
  if (text == nullptr) fail(ErrorKind::invalid_value, "ptx_run was given no module");
  const Kernel kernel = cache.find(text);
  const KernelInfo& info = kernel.info();
  if (values.size() != info.parameters.size()) {
    fail(ErrorKind::invalid_value, "kernel '{}' takes {} arguments, not {}", info.name,
         info.parameters.size(), values.size());
  }
  std::vector<const void*> arguments(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (info.parameters[i].size > sizeof(void*)) {
      fail(ErrorKind::invalid_value,
           "parameter {} of kernel '{}' has {} bytes, but ptx_run passes at most {}", i, info.name,
           info.parameters[i].size, sizeof(void*));
    }
    arguments[i] = static_cast<const void*>(&values[i]);
  }
  kernel.launch_indirect(shape, arguments.data());
}

[[noreturn]] void end_process(std::string_view cause) {
  std::fputs(fmt::format("lanewise: {}\n", cause).c_str(), stderr);
  std::fflush(nullptr);
  release_pytest_output();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace
}  // namespace lanewise::ocelot

void ptx_run(const char* text, int argument_count, void** arguments, int block_x, int block_y,
             int block_z, int grid_x, int grid_y, int grid_z, int shared_bytes) {
  using namespace lanewise::ocelot;
  try {
    const std::size_t given = count(argument_count, "the number of arguments");
    run(text, {arguments, arguments == nullptr ? 0 : given},
        {extent(grid_x, grid_y, grid_z, "a size of the grid"),
         extent(block_x, block_y, block_z, "a size of the block"),
         count(shared_bytes, "the size of shared memory")});
  } catch (const std::exception& error) {
    end_process(error.what());
  }
}
