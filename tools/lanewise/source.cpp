#include "source.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <random>

#include "npy.h"
#include "src/read_file.h"

namespace lanewise::command {
namespace {

constexpr std::size_t most_axes = 32;

std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> items;
  while (!text.empty()) items.push_back(take_word(text, ','));
  return items;
}

bool is_list(std::string_view text) { return parse_number(take_word(text, ',')).has_value(); }

bool is_fill(std::string_view text) {
  const std::string_view name = take_word(text, ':');
  return name == "zeros" || name == "ones" || name == "iota" || name == "random";
}

/// The length of the word that `text` starts with.
std::size_t word_length(std::string_view text) {
  const auto ends = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '$'; };
  return std::ranges::find_if(text, ends) - text.begin();
}

/// The two numbers after a fill's name.
std::pair<long double, long double> fill_numbers(std::string_view text, std::string_view usage) {
  const std::optional<long double> first = parse_number(take_word(text, ','));
  const std::optional<long double> second = parse_number(text);
  if (!first || !second || !std::isfinite(*first + *second))
    fail(ErrorKind::invalid_value, "this fill takes two numbers, as in {}", usage);
  return {*first, *second};
}

/// Uses the generator's raw words, as the standard distributions differ between libraries.
void fill_randomly(Array& array, std::string_view range, u64 seed) {
  const ElementType& type = array.type();
  const bool is_float = type.format != nullptr;
  std::mt19937_64 generator(seed);
  if (range.empty() && !is_float) {
    for (u64 i = 0; i < array.size(); ++i) array.set(i, generator() & low_bits(type.bits));
    return;
  }
  if (range.empty()) range = type.is_signed ? "-1,1" : "0,1";
  const auto [low, high] = fill_numbers(range, "random:-4,4");
  if (low > high) fail(ErrorKind::invalid_value, "the random range ends before it starts");
  const u64 first = is_float ? 0 : type.encode(low);
  const u64 last = is_float ? 0 : (type.encode(high) - first) & low_bits(type.bits);
  for (u64 i = 0; i < array.size(); ++i) {
    const u64 word = generator();
    const auto step = static_cast<u64>((__uint128_t{last} + 1) * word >> 64);
    array.set(i, is_float ? type.encode(low + (high - low) * std::ldexp(word + 0.5L, -64))
                          : (first + step) & low_bits(type.bits));
  }
}

void fill(Array& array, std::string_view how, u64 seed) {
  const std::string_view name = take_word(how, ':');
  if (name == "random") return fill_randomly(array, how, seed);
  if (name != "iota" && !how.empty()) fail(ErrorKind::invalid_value, "'{}' takes no numbers", name);
  if (name == "zeros") return;
  if (how.empty()) how = name == "ones" ? "1,0" : "0,1";
  const auto [start, step] = fill_numbers(how, "iota:1,0.5");
  for (u64 i = 0; i < array.size(); ++i) array.set(i, array.type().encode(start + i * step));
}

/// One number stands for every element.
Array from_list(std::string_view text, const ElementType& type, const std::optional<Shape>& shape) {
  const std::vector<std::string_view> items = split_list(text);
  Array array(type, items.size() == 1 && shape ? *shape : Shape{items.size()});
  const u64 first = type.parse(items[0]);
  for (u64 i = 0; i < array.size(); ++i)
    array.set(i, items.size() == 1 ? first : type.parse(items[i]));
  return array;
}

Array from_file(const std::filesystem::path& path, const ElementType* type) {
  const std::string content = read_file(path, most_array_bytes());
  if (is_npy(content) || path.extension() == ".npy") return read_npy(content, type);
  for (const std::string_view extension : {".npz", ".pt", ".safetensors", ".csv", ".txt"}) {
    if (path.extension() == extension) {
      fail(ErrorKind::invalid_value, "a {} file is not raw memory; save the array as .npy",
           extension);
    }
  }
  if (type == nullptr) type = &element_type("u8");
  if (8 * content.size() % type->bits != 0) {
    fail(ErrorKind::invalid_value,
         "the file has {} bytes, which is not a whole number of {} values", content.size(),
         type->name);
  }
  Array array(*type, {8 * content.size() / type->bits});
  array.read_from(content.data());
  return array;
}

Array generate(std::string_view values, const ElementType* type, const std::optional<Shape>& shape,
               u64 seed) {
  if (type != nullptr && is_list(values)) return from_list(values, *type, shape);
  if (type == nullptr || !shape)
    fail(ErrorKind::invalid_value, "this needs a type and a shape, as in f32[256]:{}", values);
  Array array(*type, *shape);
  fill(array, values, seed);
  return array;
}

}  // namespace

bool Source::is_scalar() const { return !shape && parse_number(values); }

Shape parse_extents(std::string_view text) {
  std::string list(text);
  std::erase(list, ' ');
  if (!list.starts_with("0x")) std::ranges::replace(list, 'x', ',');
  Shape shape;
  for (const std::string_view digits : split_list(list)) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), shape.emplace_back());
    if (error != std::errc{} || end != digits.end() || shape.size() > most_axes)
      fail(ErrorKind::invalid_value, "'{}' is not a list of sizes, such as 256 or 16,16", text);
  }
  return shape;
}

Source parse_source(std::string_view text) {
  Source source;
  if (text.substr(word_length(text)).starts_with('=')) source.name = take_word(text, '=');
  const std::string_view word = text.substr(0, word_length(text));
  const std::string_view rest = text.substr(word.size());
  if (find_type(text) != nullptr) {
    fail(ErrorKind::invalid_value, "a type needs a value or a shape, as in {0}:1 or {0}[256]",
         text);
  }
  if (rest.starts_with('[') || (rest.starts_with(':') && !is_fill(word))) {
    source.type = &element_type(word);
    text = rest;
    if (text.starts_with('[')) {
      const std::size_t close = text.find(']');
      if (close == std::string_view::npos)
        fail(ErrorKind::invalid_value, "the shape lacks its ']'");
      source.shape = parse_extents(text.substr(1, close - 1));
      text = close + 1 == text.size() ? ":zeros" : text.substr(close + 1);
    }
    if (!text.starts_with(':')) fail(ErrorKind::invalid_value, "expected ':' after the shape");
    text.remove_prefix(1);
  }
  if (text.empty()) fail(ErrorKind::invalid_value, "the value is missing");
  source.values = text;
  return source;
}

Array make_array(const Source& source, u64 seed, const Array* like) {
  const ElementType* type = source.type == nullptr && like != nullptr ? &like->type() : source.type;
  const std::optional<Shape> shape =
      !source.shape && like != nullptr ? like->shape() : source.shape;
  Array array = is_list(source.values) || is_fill(source.values)
                    ? generate(source.values, type, shape, seed)
                    : from_file(source.values, type);
  if (source.shape) array.reshape(*source.shape);
  return source.type != nullptr ? converted(array, *source.type) : array;
}

}  // namespace lanewise::command
