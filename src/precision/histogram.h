#pragma once

#include "lanewise/precision_data.h"

namespace lanewise::precision {

/// An SVG of the magnitudes that a narrowing was given, against its format's range. The page
/// styles it.
std::string draw_histogram(const PrecisionEntry& narrowing);

}  // namespace lanewise::precision
