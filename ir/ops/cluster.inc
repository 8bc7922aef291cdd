// Clusters and cooperative launches. Handlers: executive/interpreter/handlers/cluster.cpp.
#include "ir/op.h"

// A resident block keeps its rank from one cluster to the next, so even that is pure.
LANEWISE_OP(cluster_state, "w", "", "", pure, "rank is_explicit workspace_low workspace_high")
// Both first wait for the rest of their wave.
LANEWISE_OP(cluster_arrive, "", "", "", suspends)
LANEWISE_OP(cluster_wait, "", "", "", suspends)
// Tries to take over a cluster that has not started. Inputs: the shared addresses of the answer and
// of an mbarrier. The answer's words are x, then y and z in 16 bits each, 1 on success, and 0.
LANEWISE_OP(cluster_cancel, "", "ww", "", effect, "one multicast")
