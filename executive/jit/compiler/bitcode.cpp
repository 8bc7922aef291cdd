#include <string_view>

namespace lanewise::executive::jit {

std::string_view lane_bitcode() {
  alignas(4) static constexpr unsigned char bytes[] = {
#embed "lane_functions.bc"
  };
  return {reinterpret_cast<const char*>(bytes), sizeof(bytes)};
}

}  // namespace lanewise::executive::jit
