#include "executive/precision/matrix_sums.h"

#include "executive/interpreter/cluster.h"
#include "executive/interpreter/frame.h"

namespace lanewise::executive {

SumObserver* sum_observer(const Frame& frame) { return frame.wave.block.cluster.sum_observer; }

}  // namespace lanewise::executive
