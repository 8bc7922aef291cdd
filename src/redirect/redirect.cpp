// A module for the dynamic loader's LD_AUDIT interface. LD_LIBRARY_PATH loses to a program's RPATH
// and to a library that is opened by its path; this gives such a program the drop-in that lies in
// the same folder as the module. It is loaded into every process, so it uses only the C library.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

#pragma GCC visibility push(default)

extern "C" unsigned la_version(unsigned /*version*/) { return 1; }

/// The loader calls it under a lock, and has read the result before the next call.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name, *-non-const-parameter)
extern "C" char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned stage) {
  static Dl_info self;
  static char path[PATH_MAX];
  char* const unchanged = const_cast<char*>(name);  // NOLINT(*-const-cast)
  const char* slash = std::strrchr(name, '/');
  const char* file = slash != nullptr ? slash + 1 : name;
  const char* suffix = std::strstr(file, ".so");
  if (stage != LA_SER_ORIG || suffix == nullptr) return unchanged;
  if (self.dli_fname == nullptr && dladdr(path, &self) == 0) return unchanged;
  const char* folder_end = std::strrchr(self.dli_fname, '/');
  if (folder_end == nullptr) return unchanged;
  // Of a name such as libcudart.so.13.0.96, only the first number counts.
  const char* minor = suffix[3] == '.' ? std::strchr(suffix + 4, '.') : nullptr;
  std::snprintf(path, sizeof(path), "%.*s/%.*s", static_cast<int>(folder_end - self.dli_fname),
                self.dli_fname, minor != nullptr ? static_cast<int>(minor - file) : NAME_MAX, file);
  return access(path, R_OK) == 0 ? path : unchanged;
}

#pragma GCC visibility pop
