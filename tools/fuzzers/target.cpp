// libFuzzer's entry points, built once for each kind of module.
#include <cstring>

#include "exercise.h"
#include "mutate.h"

#define LANEWISE_FOR_FUZZER extern "C" __attribute__((visibility("default")))

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace {

using namespace lanewise::fuzzing;

constexpr Kind kind = Kind::LANEWISE_FUZZED_KIND;
constexpr bool is_text = kind == Kind::ptx || kind == Kind::assembly;

}  // namespace

LANEWISE_FOR_FUZZER int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  if (kind_of({data, size}) != kind) return -1;
  exercise({data, size});
  return 0;
}

LANEWISE_FOR_FUZZER std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size,
                                                        std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string input(data, size);
  (is_text ? mutate_text : mutate_binary)(input, random);
  return input.copy(data, most);
}

LANEWISE_FOR_FUZZER std::size_t LLVMFuzzerCustomCrossOver(const char* first, std::size_t first_size,
                                                          const char* second,
                                                          std::size_t second_size, char* out,
                                                          std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::string input(first, first_size);
  if (is_text) {
    splice_lines(input, {second, second_size}, random);
  } else if (const std::size_t words = std::min(first_size, second_size) / 4; words > 1) {
    std::memcpy(&input[random() % (words - 1) * 4], second + random() % (words - 1) * 4, 8);
  }
  return input.copy(out, most);
}
