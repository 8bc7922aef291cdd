// AMD's matrix multiply-add.
#include "ir/op.h"

// Its detail is an `Mfma`. It reads and writes all 64 lanes, whichever are active. The inputs are
// the words of A, B and C, and then a sparse form's indices or a scaled form's two scales.
LANEWISE_OP(mfma, "w*", "w*", "", varies)
