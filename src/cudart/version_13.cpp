// libcudart.so.13: the calls that differ from those of version 12.
#include "src/cudart/cudart.h"

using namespace lanewise;
using namespace lanewise::driver;

const int driver::runtime_version = 13000;
const Status driver::impossible_shape = Status::invalid_value;

CALL(cudaGetDeviceProperties, properties_as<Layout::cuda_13>);
CALL(cudaMemAdvise, Ignoring<require_managed, int, Location>::call);
STREAM(cudaMemPrefetchAsync, Ignoring<require_managed, Location, unsigned, Stream&>::call);
STREAM(cudaMemcpyBatchAsync, copy_batch);
STREAM(cudaStreamGetCaptureInfo, capture_info);
STREAM(cudaStreamUpdateCaptureDependencies, set_frontier);
CALL(cudaGraphAddNode, add_with_edges<work_of_node>);
CALL(cudaGraphGetEdges, list_edges);
CALL(cudaGraphAddDependencies, add_edges);
CALL(cudaGraphRemoveDependencies, remove_edges);
CALL(cudaGraphNodeGetDependencies, list_dependencies);
CALL(cudaGraphNodeGetDependentNodes, list_dependents);
