#pragma once

namespace lanewise {

/// How many devices the drop-in libraries show.
unsigned device_count_from_environment();

}  // namespace lanewise
