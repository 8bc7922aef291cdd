// For the calls that a drop-in library only exports, so that programs link and load.
#pragma once

#include "src/driver/call.h"

#define MISSING(api, name)                                                            \
  extern "C" __attribute__((visibility("default"))) lanewise::driver::Status name() { \
    return lanewise::driver::missing({lanewise::driver::Api::api, #name});            \
  }
