// What math libraries build on: exponents, range reduction and the steps of a division.
// Meanings: executive/semantics/math.h and division.h.
#include "ir/op.h"

LANEWISE_OP(min_num, "T", "TT", "f16 f16x2 f32 f64", hot)
LANEWISE_OP(max_num, "T", "TT", "f16 f16x2 f32 f64", hot)
LANEWISE_OP(median, "T", "TTT", "f16 f32", hot)
LANEWISE_OP(ldexp, "T", "Tw", "f16 f32 f64", hot)
LANEWISE_OP(frexp, "Tw", "T", "f16 f32 f64", pure)
LANEWISE_OP(fract, "T", "T", "f16 f32 f64", rounds)
LANEWISE_OP(sin_turns, "T", "T", "f16 f32", pure)
LANEWISE_OP(cos_turns, "T", "T", "f16 f32", pure)
LANEWISE_OP(two_over_pi_part, "T", "Tw", "f64", pure)

// Inputs: the value to scale or the quotient, then the denominator and the numerator.
LANEWISE_OP(division_scale, "Tm", "TTT", "f32 f64", hot | rounds)
LANEWISE_OP(division_fixup, "T", "TTT", "f16 f32 f64", hot | rounds)
// An fma that undoes an unequal `division_scale` before it rounds.
LANEWISE_OP(division_fma, "T", "TTT", "f32 f64", rounds)
