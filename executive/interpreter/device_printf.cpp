#include "executive/interpreter/device_printf.h"

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "executive/interpreter/access.h"
#include "executive/memory/region.h"

namespace lanewise::executive {
namespace {

constexpr s32 most_arguments = 32;  // As on the GPU.
constexpr s64 most_string_bytes = 1 << 20, most_width = 1 << 16;

/// One conversion, from its '%' to its letter.
struct Conversion {
  std::string_view flags, width, precision, length, letter;

  [[nodiscard]] bool is_one_of(std::string_view letters) const {
    return !letter.empty() && letters.find(letter) != std::string_view::npos;
  }
  [[nodiscard]] bool is_integer() const { return is_one_of("diouxX"); }
  [[nodiscard]] bool is_real() const { return is_one_of("aAeEfFgG"); }
  [[nodiscard]] bool is_wide() const {
    return length == "l" || length == "ll" || length == "j" || length == "z" || length == "t";
  }
  [[nodiscard]] s32 arguments() const {
    return 1 + (width == "*" ? 1 : 0) + (precision == "*" ? 1 : 0);
  }

  /// Whether CUDA has it as well as HIP.
  [[nodiscard]] bool is_common() const {
    if (is_integer()) return length.empty() || length == "h" || length == "l" || length == "ll";
    if (is_real()) return length.empty() || length == "l";
    return length.empty() && is_one_of("cps");
  }
};

std::string_view take_run(std::string_view& text, std::string_view set,
                          std::size_t most = std::string_view::npos) {
  const std::string_view run = text.substr(0, std::min(most, text.find_first_not_of(set)));
  text.remove_prefix(run.size());
  return run;
}

/// `text` starts after the '%'. CUDA knows fewer lengths than C, and no `*` as a precision.
Conversion take_conversion(std::string_view& text, bool all_of_c) {
  constexpr std::string_view digits = "0123456789";
  Conversion conversion{.flags = take_run(text, "-+ #0")};
  conversion.width = text.starts_with('*') ? take_run(text, "*", 1) : take_run(text, digits);
  if (!take_run(text, ".", 1).empty()) {
    conversion.precision =
        all_of_c && text.starts_with('*') ? take_run(text, "*", 1) : take_run(text, digits);
    if (conversion.precision.empty()) conversion.precision = "0";
  }
  conversion.length = take_run(text, all_of_c ? "hljzt" : "hl");
  conversion.letter = take_run(text, text, 1);
  return conversion;
}

/// CUDA's arguments lie in memory, each at its own alignment.
class LaneArguments {
 public:
  LaneArguments(const Frame& frame, unsigned lane, u64 address)
      : frame_(frame), lane_(lane), next_(address) {}

  /// The GPU prints whatever lies on its driver's stack for the other conversions.
  [[nodiscard]] bool serve(const Conversion& conversion) const {
    return conversion.is_common() && used + conversion.arguments() <= most_arguments;
  }

  template <class T>
  T number() {
    T value{};
    next_ = align_up(next_, sizeof(T));
    locate(frame_, lane_, {ir::Space::generic, next_, sizeof(T), sizeof(T), false})
        .read(&value, sizeof(T));
    next_ += sizeof(T);
    ++used;
    return value;
  }

  std::optional<std::string> text() {
    const u64 address = number<u64>();
    return address == 0 ? std::nullopt : std::optional(read_string(frame_, lane_, address));
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    frame_.fail(ErrorKind::illegal_instruction, lane_, problem);
  }

  s32 used = 0;

 private:
  const Frame& frame_;
  unsigned lane_;
  u64 next_;
};

/// HIP's arguments take eight bytes each, and a string stands in place of its address.
struct PackedArguments {
  std::string_view rest;

  [[nodiscard]] bool serve(const Conversion& conversion) const {
    const bool known =
        conversion.is_common() ||
        (conversion.is_integer() && (conversion.length == "hh" || conversion.is_wide()));
    return known && rest.size() >= conversion.arguments() * sizeof(u64);
  }

  template <class T>
  T number() {
    T value{};
    rest.copy(reinterpret_cast<char*>(&value), sizeof(T));
    rest.remove_prefix(sizeof(u64));
    return value;
  }

  std::optional<std::string> text() { return std::string(take_packed_string(rest)); }

  [[noreturn]] static void refuse(std::string_view problem) {
    fail(ErrorKind::illegal_instruction, "{}", problem);
  }
};

template <class Arguments>
class Printer {
 public:
  Printer(Arguments& arguments, std::string& output) : arguments_(arguments), output_(output) {}

  void print(std::string_view text) {
    while (!text.empty()) {
      const bool last = text.find('%') == std::string_view::npos;
      output_ += take_word(text, '%');
      if (last) break;
      const std::string_view start = text;
      const Conversion conversion =
          take_conversion(text, std::is_same_v<Arguments, PackedArguments>);
      if (conversion.letter == "%") {
        output_ += '%';
      } else if (arguments_.serve(conversion)) {
        convert(conversion);
      } else {
        output_.append("%").append(start.substr(0, start.size() - text.size()));
      }
    }
  }

 private:
  template <class T>
  T argument() {
    return arguments_.template number<T>();
  }

  s64 size(std::string_view text, s64 otherwise) {
    s64 value = text == "*" ? argument<s32>() : otherwise;
    const auto error = std::from_chars(text.begin(), text.end(), value).ec;
    if (error == std::errc::result_out_of_range || std::abs(value) > most_width)
      arguments_.refuse(
          fmt::format("a width or precision in printf can be at most {}", most_width));
    return value;
  }

  /// The host's printf sees only parts that were checked, and an argument of the right type.
  void convert(const Conversion& conversion) {
    const int width = size(conversion.width, 0), precision = size(conversion.precision, -1);
    const std::string pattern =
        fmt::format("%{}*.*{}{}", conversion.flags, conversion.length, conversion.letter);
    const auto append = [&](auto value) {
      const std::size_t start = output_.size();
      const int count = std::snprintf(nullptr, 0, pattern.c_str(), width, precision, value);
      output_.resize(start + std::max(count, 0));
      std::snprintf(&output_[start], output_.size() - start + 1, pattern.c_str(), width, precision,
                    value);
    };
    if (conversion.is_real()) return append(argument<double>());
    if (conversion.is_wide()) return append(argument<s64>());
    if (conversion.letter == "p") return append(static_cast<void*>(host_pointer(argument<u64>())));
    if (conversion.letter != "s") return append(argument<s32>());
    if (const std::optional<std::string> text = arguments_.text()) return append(text->c_str());
    append(precision >= 0 && precision < 6 ? "" : "(null)");
  }

  Arguments& arguments_;
  std::string& output_;
};

}  // namespace

std::string read_string(const Frame& frame, unsigned lane, u64 address) {
  std::string text;
  while (std::ssize(text) <= most_string_bytes) {
    const auto next = static_cast<char>(
        *locate(frame, lane, {ir::Space::generic, address + text.size(), 1, 1, false}).host);
    if (next == '\0') return text;
    text += next;
  }
  frame.fail(ErrorKind::illegal_instruction, lane,
             fmt::format("a printed string can have at most {} bytes", most_string_bytes));
}

s32 format_for_lane(const Frame& frame, unsigned lane, u64 format, u64 arguments,
                    std::string& output) {
  if (format == 0) return -1;
  LaneArguments source(frame, lane, arguments);
  Printer(source, output).print(read_string(frame, lane, format));
  return source.used;
}

std::string_view take_packed_string(std::string_view& bytes) {
  const std::string_view text = bytes.substr(0, bytes.find('\0'));
  bytes.remove_prefix(std::min<u64>(align_up(text.size() + 1, sizeof(u64)), bytes.size()));
  return text;
}

std::string format_packed(std::string_view format, std::string_view arguments) {
  std::string output;
  PackedArguments source{arguments};
  Printer(source, output).print(format);
  return output;
}

}  // namespace lanewise::executive
