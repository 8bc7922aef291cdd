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

  /// The GPU prints whatever lies on its driver's stack for the others.
  [[nodiscard]] bool is_supported() const {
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

/// `text` starts after the '%'.
Conversion take_conversion(std::string_view& text) {
  constexpr std::string_view digits = "0123456789";
  Conversion conversion{.flags = take_run(text, "-+ #0")};
  conversion.width = text.starts_with('*') ? take_run(text, "*", 1) : take_run(text, digits);
  if (!take_run(text, ".", 1).empty()) {
    conversion.precision = take_run(text, digits);
    if (conversion.precision.empty()) conversion.precision = "0";
  }
  conversion.length = take_run(text, "hl");
  conversion.letter = take_run(text, text, 1);
  return conversion;
}

class Printer {
 public:
  Printer(const Frame& frame, unsigned lane, u64 arguments, std::string& output)
      : frame_(frame), lane_(lane), next_(arguments), output_(output) {}

  s32 print(std::string_view text) {
    while (!text.empty()) {
      const bool last = text.find('%') == std::string_view::npos;
      output_ += take_word(text, '%');
      if (last) break;
      const std::string_view start = text;
      const Conversion conversion = take_conversion(text);
      if (conversion.letter == "%") {
        output_ += '%';
      } else if (conversion.is_supported() &&
                 used_ + (conversion.width == "*" ? 2 : 1) <= most_arguments) {
        convert(conversion);
      } else {
        output_.append("%").append(start.substr(0, start.size() - text.size()));
      }
    }
    return used_;
  }

 private:
  template <class T>
  T argument() {
    T value{};
    next_ = align_up(next_, sizeof(T));
    locate(frame_, lane_, {ir::Space::generic, next_, sizeof(T), sizeof(T), false})
        .read(&value, sizeof(T));
    next_ += sizeof(T);
    ++used_;
    return value;
  }

  s64 size(std::string_view text, s64 otherwise) {
    s64 value = text == "*" ? argument<s32>() : otherwise;
    const auto error = std::from_chars(text.begin(), text.end(), value).ec;
    if (error == std::errc::result_out_of_range || std::abs(value) > most_width) {
      frame_.fail(ErrorKind::illegal_instruction, lane_,
                  fmt::format("a width or precision in printf can be at most {}", most_width));
    }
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
    if (conversion.length.starts_with('l')) return append(argument<s64>());
    if (conversion.letter == "p") return append(static_cast<void*>(host_pointer(argument<u64>())));
    if (conversion.letter != "s") return append(argument<s32>());
    const u64 address = argument<u64>();
    if (address != 0) return append(read_string(frame_, lane_, address).c_str());
    append(precision >= 0 && precision < 6 ? "" : "(null)");
  }

  const Frame& frame_;
  unsigned lane_;
  u64 next_;
  std::string& output_;
  s32 used_ = 0;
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
  return Printer(frame, lane, arguments, output).print(read_string(frame, lane, format));
}

}  // namespace lanewise::executive
