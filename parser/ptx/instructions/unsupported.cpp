// Instructions that are legal PTX, but fail the load of a kernel that has one.
#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {
namespace {

constexpr Form forms[] = {
    {"tex"}, {"tld4"}, {"txq"}, {"istypep"}, {"suld"}, {"sust"}, {"sured"}, {"suq"}, {"multimem"},
};

}  // namespace

std::span<const Form> unsupported_forms() { return forms; }

}  // namespace lanewise::parser::ptx
