// Global memory by way of an AMD buffer resource, which gives bounds, a layout and a format.
// Inputs start with the resource's four words, a scalar offset, each lane's index and offset, and
// an ir::BufferAccess. Handlers: executive/interpreter/vectorised/buffer.cpp, handlers/buffer.cpp.
#include "ir/op.h"

// Each lane's address, and the lanes whose whole access is in range and lies together there.
LANEWISE_OP(buffer_address, "dm", "ssssswwk", "", pure)
// Any access. What is out of range reads as zero and is not written.
LANEWISE_OP(buffer_load, "w*", "ssssswwk", "u8 s8 u16 s16 u32", effect)
LANEWISE_OP(buffer_store, "", "ssssswwkw*", "u8 u16 u32", effect)
// These convert each component between its format and a word, or with type u16 half a word.
LANEWISE_OP(buffer_load_format, "w*", "ssssswwk", "u16 u32", effect)
LANEWISE_OP(buffer_store_format, "", "ssssswwkw*", "u16 u32", effect)
