// The table of `route_lanes`: a byte for each lane, four to a constant, that names its source.
#pragma once

#include "ir/base.h"

namespace lanewise::ir {

namespace route {
constexpr u8 no_source = 0x40;  ///< The source lies outside the wave or the row.
constexpr u8 left_out = 0x80;   ///< The lane gets no value, whatever the variant.
}  // namespace route

/// The variant: what a lane gets when its source is inactive or there is none.
enum class MissingSource : u8 {
  skip,   ///< No value.
  zero,   ///< Zero.
  fetch,  ///< The inactive lane's value, or no value if there is no source.
};

}  // namespace lanewise::ir
