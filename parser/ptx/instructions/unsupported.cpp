// Instructions that are legal PTX, but fail the load of a kernel that has one.
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

#define QUADS " e4m3x4|e5m2x4|e2m3x4|e3m2x4|e2m1x4|e2m1p4x4|ue8m0x4"

constexpr Since quads{100, 94, 'a', 103};

// clang-format off
constexpr Form forms[] = {
    {"tex"}, {"tld4"}, {"txq"}, {"istypep"}, {"suld"}, {"sust"}, {"sured"}, {"suq"}, {"multimem"},
    {"cp ignore_oob", "", {90, 92}},
    {"clmad", "", {80, 93}},
    {"fabric", "", {100, 93}},
    {"mbarrier layout::v0|layout::v1|phase_type::primary|phase_type::conditional", "", {90, 93}},
    {"atom noftz f32", "", {90, 94}},
    {"red noftz f32", "", {90, 94}},
    {"ld proxy::readonly", "", {90, 94}},
    {"ldmatrix s4", "", {90, 94, 'f'}},
    {"prefetch valid_addr", "", {90, 94}},
    {"fence sync_restrict::shared::cluster::read", "", {90, 94}},
    {"tcgen05 exclusive", "", {100, 94, 'f', 110}},
    {"add" QUADS, "", quads},
    {"sub" QUADS, "", quads},
    {"mul" QUADS, "", quads},
    {"fma" QUADS, "", quads},
};
// clang-format on

}  // namespace

std::span<const Form> unsupported_forms() { return forms; }

}  // namespace lanewise::parser::ptx
