#include "src/precision/histogram.h"

#include <algorithm>

#include "executive/precision/values.h"

namespace lanewise::precision {
namespace {

constexpr double width = 520, margin = 16, top = 22, base = 122, height = 144;
constexpr int most_ticks = 9;

/// In powers of two.
struct Range {
  double least;   ///< Half the least subnormal: what is smaller rounds to zero.
  double normal;  ///< The least normal value.
  double largest;

  /// Of the values from 2^exponent to twice that.
  [[nodiscard]] const char* zone(int exponent) const {
    if (exponent < least) return "lost";
    if (exponent < normal) return "subnormal";
    return exponent > largest ? "over" : "normal";
  }
};

Range range_of(const numerics::Format& format) {
  const int normal = format.min_exponent();
  const int below = format.has_zero ? static_cast<int>(format.fraction_bits) + 1 : 0;
  return {static_cast<double>(normal - below), static_cast<double>(normal),
          std::log2(executive::largest_value(format))};
}

}  // namespace

std::string draw_histogram(const PrecisionEntry& narrowing) {
  const numerics::Format& format = *numerics::find_format(narrowing.format);
  const Range range = range_of(format);
  const std::map<int, u64>& bins = narrowing.magnitudes.by_exponent;
  int first = static_cast<int>(range.least), last = static_cast<int>(range.largest) + 1;
  u64 tallest = 1;
  for (const auto& [exponent, count] : bins) tallest = std::max(tallest, count);
  if (!bins.empty()) {
    first = std::min(first, bins.begin()->first);
    last = std::max(last, bins.rbegin()->first + 1);
  }
  const int spare = (last - first) / 16 + 1;
  first -= spare;
  last += spare;
  const double step = (width - 2 * margin) / (last - first);
  const auto x = [&](double exponent) { return margin + (exponent - first) * step; };
  const auto box = [&](double left, double right, double y) {
    return fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", left, y,
                       right - left, base - y);
  };

  std::string svg = fmt::format(
      R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Magnitudes against the range of {}">)",
      width, height, format.name);
  svg += fmt::format(R"(<rect class="band subnormal" {}/><rect class="band normal" {}/>)",
                     box(x(range.least), x(range.normal), top - 4),
                     box(x(range.normal), x(range.largest), top - 4));
  for (const auto& [exponent, count] : bins) {
    const double y = base - (base - top) * std::log1p(count) / std::log1p(tallest);
    svg += fmt::format(R"(<rect class="{}" {}><title>{} from {:g} to {:g}</title></rect>)",
                       range.zone(exponent),
                       box(x(exponent), x(exponent + 1) - std::min(1.0, step / 8), y), count,
                       std::exp2(exponent), std::exp2(exponent + 1));
  }
  svg += fmt::format(R"(<path d="M{} {}H{}"/><path class="limit" d="M{:.1f} {}V{}"/>)", margin,
                     base, width - margin, x(range.largest), top - 4, base);
  const auto label = [&](double exponent, const char* anchor, std::string_view text) {
    svg += fmt::format(R"(<text x="{:.1f}" y="12" text-anchor="{}">{}</text>)", x(exponent), anchor,
                       text);
  };
  // The two share one line, so a format whose range is a sliver of the picture gets only one.
  const std::string largest = fmt::format("max {:.5g}", executive::largest_value(format));
  const bool has_room = x(range.largest) - x(range.normal) > 170;
  label(range.largest, has_room ? "end" : "middle", largest);
  if (has_room) label(range.normal, "start", fmt::format("normal {:.3g}", std::exp2(range.normal)));

  const int stride = static_cast<int>(std::bit_ceil<unsigned>((last - first) / most_ticks + 1));
  for (int exponent = first; exponent <= last; ++exponent) {
    if (exponent % stride != 0) continue;
    svg +=
        fmt::format(R"(<path d="M{0:.1f} {1}v4"/><text x="{0:.1f}" y="{2}" text-anchor="middle">)"
                    R"(2<tspan dy="-4" font-size="9">{3}</tspan></text>)",
                    x(exponent), base, height - 3, exponent);
  }
  return svg + "</svg>";
}

}  // namespace lanewise::precision
