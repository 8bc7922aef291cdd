// What the table and the page both say of a report's data.
#pragma once

#include <array>

#include "ir/base.h"
#include "lanewise/precision_data.h"

namespace lanewise::precision {

struct Column {
  std::string_view title;
  u64 PrecisionCounts::* count;
};
constexpr std::array<Column, 5> event_columns{{{"overflow", &PrecisionCounts::overflows},
                                               {"saturated", &PrecisionCounts::saturations},
                                               {"to zero", &PrecisionCounts::underflows},
                                               {"NaN", &PrecisionCounts::nans},
                                               {"x/0", &PrecisionCounts::poles}}};

/// The instructions of one name on one source line, or one instruction that has no such line.
struct Row {
  PrecisionEntry total;  ///< With the place of the first of them.
  u64 instructions = 0;

  /// Such as "gemm.py:42", or else the instruction's own place.
  [[nodiscard]] std::string place() const;
  /// Such as "cvt.rn.f16.f32 (x8)".
  [[nodiscard]] std::string name() const;
};

/// Whether it has an event, or is a narrowing or a matrix instruction.
bool is_notable(const PrecisionEntry& entry);
/// The notable rows, the worst first.
std::vector<Row> notable_rows(const PrecisionData& data);

/// Such as "k.ptx:23" or "k.hsaco+0x1c", without the folder.
std::string short_place(const InstructionPlace& place);
/// Such as "gemm.py:42". It is empty if the module has no source lines.
std::string short_source(const InstructionPlace& place);
/// Empty for plain arithmetic.
std::string relative_error(const PrecisionEntry& entry);
/// Such as "0.5: got 256, exactly 256.5".
std::string largest_error(const RoundingError& error);

struct Headline {
  std::string title, where, cause;
};
/// One for each sighting.
std::vector<Headline> headlines(const PrecisionData& data);
/// Such as "2 launches, 14 floating-point instructions, 3 with events".
std::string extent(const PrecisionData& data);

std::string write_table(const PrecisionData& data);
std::string write_page(const PrecisionData& data);

}  // namespace lanewise::precision
