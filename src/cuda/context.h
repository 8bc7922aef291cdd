// The state that the files of libcuda share.
#pragma once

#include "src/driver/driver.h"

namespace lanewise::driver {

/// Throws unless the calling thread has a current context with no fault.
Driver& current_driver();

/// Runs a call that needs such a context.
template <class Body>
Status in_context(Body body) {
  return guarded([&] { body(current_driver()); });
}

}  // namespace lanewise::driver
