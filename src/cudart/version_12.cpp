// libcudart.so.12: the calls that version 13 changed or dropped.
#include "src/cudart/cudart.h"

using namespace lanewise;
using namespace lanewise::driver;

const int driver::runtime_version = 12090;
const Status driver::impossible_shape = Status::invalid_configuration;

CALL(cudaGetDeviceProperties, properties_as<Layout::cuda_12>);
CALL(cudaGetDeviceProperties_v2, properties_as<Layout::cuda_12>);
CALL(cudaThreadSynchronize, [] { synchronize(context()); });
CALL(cudaThreadExit, [] { reset_primary(gpu_at(current_device())); });
CALL(cudaThreadGetLimit, limit);
CALL(cudaThreadSetLimit, set_limit);
CALL(cudaThreadGetCacheConfig, cache_config);
CALL(cudaThreadSetCacheConfig, set_cache_config);
CALL(cudaMemAdvise, Ignoring<require_managed, int, int>::call);
CALL(cudaMemAdvise_v2, Ignoring<require_managed, int, Location>::call);
STREAM(cudaMemPrefetchAsync, Ignoring<require_managed, int, Stream&>::call);
STREAM(cudaMemPrefetchAsync_v2, Ignoring<require_managed, Location, unsigned, Stream&>::call);
STREAM(cudaMemcpyBatchAsync, copy_batch_with_index);
CALL(cudaEventElapsedTime_v2, elapsed_time);
STREAM(cudaStreamGetCaptureInfo, plain::capture_id);
STREAM(cudaStreamGetCaptureInfo_v2, plain::capture_info);
STREAM(cudaStreamGetCaptureInfo_v3, capture_info);
STREAM(cudaStreamUpdateCaptureDependencies, plain::set_frontier);
STREAM(cudaStreamUpdateCaptureDependencies_v2, set_frontier);
CALL(cudaGraphAddNode, Calls<work_of_node>::add);
CALL(cudaGraphAddNode_v2, add_with_edges<work_of_node>);
CALL(cudaGraphGetEdges, plain::list_edges);
CALL(cudaGraphGetEdges_v2, list_edges);
CALL(cudaGraphAddDependencies, plain::add_edges);
CALL(cudaGraphAddDependencies_v2, add_edges);
CALL(cudaGraphRemoveDependencies, plain::remove_edges);
CALL(cudaGraphRemoveDependencies_v2, remove_edges);
CALL(cudaGraphNodeGetDependencies, plain::list_dependencies);
CALL(cudaGraphNodeGetDependencies_v2, list_dependencies);
CALL(cudaGraphNodeGetDependentNodes, plain::list_dependents);
CALL(cudaGraphNodeGetDependentNodes_v2, list_dependents);
