#pragma once

#include <string_view>
#include <unordered_map>

namespace lanewise::parser::ptx {

/// Names are a few bytes long, so a hash that is inlined beats the library's.
struct NameHash {
  std::size_t operator()(std::string_view name) const {
    std::size_t hash = 0;
    for (const char letter : name) hash = hash * 131 + letter;
    return hash;
  }
};

template <class T>
using NameMap = std::unordered_map<std::string_view, T, NameHash>;

}  // namespace lanewise::parser::ptx
