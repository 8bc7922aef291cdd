#include "mutate.h"

#include <algorithm>
#include <cstring>

#include "ir/base.h"

namespace lanewise::fuzzing {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_%$";

/// A small number, or one at or beside a power of two, where sizes wrap and limits lie.
u64 edge_number(std::minstd_rand& random) {
  if (random() % 3 == 0) return random() % 9;
  const unsigned bits = random() % 2 == 0 ? random() % 65 : 8U << random() % 4;
  return low_bits(bits - (bits != 0 ? random() % 2 : 0)) + random() % 3 - random() % 2;
}

/// The run of `members` at or after a random place.
std::string_view pick_run(std::string_view text, std::string_view members,
                          std::minstd_rand& random) {
  const std::size_t inside = text.find_first_of(members, random() % (text.size() + 1));
  if (inside == std::string_view::npos) return text.substr(text.size());
  const std::size_t start = text.find_last_not_of(members, inside) + 1;
  return text.substr(start, text.find_first_not_of(members, inside) - start);
}

std::string_view pick_lines(std::string_view text, unsigned count, std::minstd_rand& random) {
  const std::size_t start = text.rfind('\n', random() % (text.size() + 1)) + 1;
  std::size_t end = start;
  while (count-- > 0 && end < text.size())
    end = std::min(text.find('\n', end), text.size() - 1) + 1;
  return text.substr(start, end - start);
}

void replace(std::string& text, std::string_view part, std::string_view with) {
  text.replace(part.data() - text.data(), part.size(), std::string(with));
}

}  // namespace

void splice_lines(std::string& text, std::string_view other, std::minstd_rand& random) {
  replace(text, pick_lines(text, 0, random), pick_lines(other, 1 + random() % 3, random));
}

void mutate_text(std::string& text, std::minstd_rand& random) {
  switch (random() % 6) {
    case 0:
    case 1:
      return replace(text, pick_run(text, digits, random), std::to_string(edge_number(random)));
    case 2:
      return replace(text, pick_run(text, letters, random), pick_run(text, letters, random));
    case 3:
      return replace(text, pick_run(text, letters, random),
                     std::to_string(static_cast<s64>(edge_number(random))));
    case 4:
      return replace(text, pick_lines(text, 1, random), "");
    default:
      return splice_lines(text, text, random);
  }
}

void mutate_binary(std::string& bytes, std::minstd_rand& random) {
  const std::size_t width = 1U << random() % 4;
  if (bytes.size() < width) return;
  char* const field = bytes.data() + random() % (bytes.size() / width) * width;
  u64 value = 0;
  std::memcpy(&value, field, width);
  if (const unsigned choice = random() % 3; choice == 0) {
    value = edge_number(random);
  } else {
    value ^= (choice == 1 ? 1 : u64{random()} % 256) << random() % (8 * width);
  }
  std::memcpy(field, &value, width);
}

}  // namespace lanewise::fuzzing
