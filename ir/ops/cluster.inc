// Clusters and cooperative launches. Handlers: executive/interpreter/handlers/cluster.cpp.
#include "ir/op.h"

// A resident block keeps its rank from one cluster to the next, so even that is pure.
LANEWISE_OP(cluster_state, "w", "", "", pure, "rank is_explicit workspace_low workspace_high")
// Both first wait for the rest of their wave.
LANEWISE_OP(cluster_arrive, "", "", "", suspends)
LANEWISE_OP(cluster_wait, "", "", "", suspends)
