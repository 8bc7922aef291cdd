#include "ir/huge_pages.h"

#include <sys/mman.h>

#include <memory>

namespace lanewise::ir {

void prefer_huge_pages(const void* start, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  void* first = const_cast<void*>(start);  // NOLINT(*-const-cast): its contents do not change
  if (std::align(huge_page, huge_page, first, bytes) != nullptr)
    madvise(first, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace lanewise::ir
