#include "vector_level.h"

namespace lanewise::numerics {

VectorLevel best_vector_level() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return VectorLevel::avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return VectorLevel::avx2;
#endif
  return VectorLevel::portable;
}

}  // namespace lanewise::numerics
