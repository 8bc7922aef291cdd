// The kernels of recent launches, by the text of their modules.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "lanewise/lanewise.h"

namespace lanewise::ocelot {

/// Safe to use from several threads.
class KernelCache {
 public:
  /// The module's one kernel, on LANEWISE_DEVICE or else on a device that suits the module.
  Kernel find(std::string_view text);

 private:
  struct Entry {
    std::string text;
    Kernel kernel;
  };
  /// Lengths tell most texts apart, so a lookup reads little more than the one that matches.
  struct ShorterFirst {
    bool operator()(std::string_view a, std::string_view b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  Kernel load(std::string_view text);

  std::mutex lock_;
  std::map<std::string, Device> devices_;
  std::list<Entry> entries_;  ///< The most recently used comes first.
  std::map<std::string_view, std::list<Entry>::iterator, ShorterFirst> index_;
  std::size_t text_bytes_ = 0;
};

}  // namespace lanewise::ocelot
