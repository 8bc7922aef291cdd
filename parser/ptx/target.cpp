#include "parser/ptx/target.h"

#include <string>

namespace lanewise::parser::ptx {

std::optional<Target> find_target(std::string_view name) {
  static constexpr Target targets[] = {
      {10, 0, 10},    {11, 0, 10},    {12, 0, 12},  {13, 0, 12},    {20, 0, 20},    {21, 0, 20},
      {30, 0, 30},    {32, 0, 40},    {35, 0, 31},  {37, 0, 41},    {50, 0, 40},    {52, 0, 41},
      {53, 0, 42},    {60, 0, 50},    {61, 0, 50},  {62, 0, 50},    {70, 0, 60},    {72, 0, 61},
      {75, 0, 63},    {80, 0, 70},    {86, 0, 71},  {87, 0, 74},    {88, 0, 90},    {89, 0, 78},
      {90, 0, 78},    {90, 'a', 80},  {100, 0, 86}, {100, 'a', 86}, {100, 'f', 88}, {101, 0, 86},
      {101, 'a', 86}, {101, 'f', 88}, {103, 0, 88}, {103, 'a', 88}, {103, 'f', 88}, {110, 0, 90},
      {110, 'a', 90}, {110, 'f', 90}, {120, 0, 87}, {120, 'a', 87}, {120, 'f', 88}, {121, 0, 88},
      {121, 'a', 88}, {121, 'f', 88}};
  if (!name.starts_with("sm_") && !name.starts_with("compute_")) return std::nullopt;
  take_word(name, '_');
  for (const Target& target : targets) {
    if (name == std::to_string(target.sm) + std::string(target.suffix != 0 ? 1 : 0, target.suffix))
      return target;
  }
  return std::nullopt;
}

}  // namespace lanewise::parser::ptx
