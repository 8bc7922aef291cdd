// The probe's calls for streams, events and graphs.
#pragma once

struct Streams : Setup {
  void run() {
    Handle untimed{};
    float time = 0;
    SHOW(cuStreamCreate, &other, 2);
    SHOW(cuStreamCreateWithPriority, &other, 1, -100);
    SHOW(cuStreamGetPriority, other, &number);
    VALUE(number);
    SHOW(cuStreamGetFlags, other, &number);
    VALUE(number);
    SHOW(cuStreamDestroy_v2, 0);
    SHOW(cuEventCreate, &untimed, 4);
    SHOW(cuEventCreate, &untimed, 2);
    SHOW(cuEventQuery, event);
    SHOW(cuEventQuery, 0);
    SHOW(cuStreamWaitEvent, stream, event, 0);
    SHOW(cuEventElapsedTime, &time, event, event);
    SHOW(cuEventRecordWithFlags, event, stream, 1);
    SHOW(cuEventRecord, event, stream);
    SHOW(cuEventRecord, untimed, 2);
    DO(cuCtxSynchronize);
    SHOW(cuEventElapsedTime, &time, event, event);
    SHOW(cuEventElapsedTime, &time, event, untimed);
    SHOW(cuLaunchHostFunc, stream, 0, 0);
    SHOW(cuLaunchHostFunc, stream, +[](void* result) { *static_cast<int*>(result) = 42; }, &number);
    SHOW(cuStreamWriteValue32_v2, stream, data, 9, 0);
    SHOW(cuStreamWaitValue32_v2, stream, data, 8, 0);
    VALUE(word());
    VALUE(number);
  }
};

struct Captures : Setup {
  void begin(int mode = 0) { DO(cuStreamBeginCapture_v2, stream, mode); }
  int end() { return call("cuStreamEndCapture", stream, &graph); }

  void fork_into(Handle second) {
    DO(cuEventRecord, event, stream);
    SHOW(cuStreamWaitEvent, second, event, 0);
  }

  void run() {
    DO(cuStreamCreate, &other, 1);
    SHOW(cuStreamBeginCapture_v2, 0, 0);
    VALUE(end());
    begin();
    SHOW(cuStreamBeginCapture_v2, stream, 0);
    SHOW(cuStreamIsCapturing, 0, &number);
    SHOW(cuStreamSynchronize, stream);
    SHOW(cuStreamIsCapturing, stream, &number);
    VALUE(number);
    VALUE(launch(stream));
    VALUE(end());
    for (const int mode : {0, 1, 2}) {
      begin(mode);
      std::thread([&] {
        DO(cuCtxSetCurrent, context);
        SHOW(cuMemAlloc_v2, &address, 4);
      }).join();
      SHOW(cuMemAlloc_v2, &address, 4);
      VALUE(end());
    }
    begin();
    SHOW(cuMemcpyDtoH_v2, host.data(), data, 4);
    VALUE(end());
    begin(2);
    SHOW(cuCtxSynchronize);
    VALUE(end());
    begin();
    fork_into(other);
    VALUE(launch(other));
    VALUE(end());
    begin();
    fork_into(other);
    SHOW(cuStreamEndCapture, other, &graph);
    VALUE(end());
    begin();
    DO(cuEventRecord, event, stream);
    SHOW(cuEventQuery, event);
    VALUE(end());
    SHOW(cuEventQuery, event);
    DO(cuEventRecord, event, other);
    begin();
    SHOW(cuStreamWaitEvent, stream, event, 0);
    VALUE(end());

    begin();
    SHOW(cuMemsetD32Async, data, 100, 1, stream);
    fork_into(other);
    launch(other, 2);
    amount = 10;
    launch(stream, 3);
    DO(cuEventRecord, event, other);
    DO(cuStreamWaitEvent, stream, event, 0);
    SHOW(cuMemAllocAsync, &address, 4, stream);
    SHOW(cuMemcpyDtoDAsync_v2, address, data, 4, stream);
    SHOW(cuMemcpyDtoDAsync_v2, data + 4, address, 4, stream);
    SHOW(cuMemFreeAsync, address, stream);
    VALUE(end());
    VALUE(word());
    SHOW(cuGraphGetNodes, graph, 0, &size);
    VALUE(size);
    SHOW(cuGraphGetEdges, graph, 0, 0, &size);
    VALUE(size);
    SHOW(cuGraphInstantiateWithFlags, &executable, graph, 0);
    for (int i = 0; i < 2; ++i) SHOW(cuGraphLaunch, executable, stream);
    VALUE(word(1));
    begin();
    SHOW(cuGraphLaunch, executable, stream);
    VALUE(end());
  }
};

struct Graphs : Setup {
  struct {
    Handle function;
    std::array<u32, 7> shape;
    void **arguments, **extra;
  } kernel{add, {1, 1, 1, 1, 1, 1, 0}, arguments.data()};

  u32 outcome() {
    DO(cuGraphLaunch, executable, stream);
    return word();
  }

  void run() {
    Handle first{}, second{}, third{}, clone{};
    std::array<u64, 5> fill{data, 0, u64{4} << 32 | 50, 1, 1};
    SHOW(cuGraphCreate, &graph, 1);
    DO(cuGraphCreate, &graph, 0);
    SHOW(cuGraphAddKernelNode, &second, graph, 0, 0, &kernel);
    SHOW(cuGraphAddMemsetNode, &first, graph, 0, 0, &fill, context);
    SHOW(cuGraphAddDependencies, graph, &first, &second, 1);
    SHOW(cuGraphAddDependencies, graph, &first, &second, 1);
    SHOW(cuGraphAddDependencies, graph, &first, &first, 1);
    SHOW(cuGraphAddDependencies, graph, &second, &first, 1);
    SHOW(cuGraphInstantiateWithFlags, &executable, graph, 0);
    SHOW(cuGraphRemoveDependencies, graph, &second, &first, 1);
    SHOW(cuGraphRemoveDependencies, graph, &second, &first, 1);
    SHOW(cuGraphNodeGetType, first, &number);
    VALUE(number);
    SHOW(cuGraphKernelNodeSetParams, first, &kernel);
    SHOW(cuGraphInstantiateWithFlags, &executable, graph, 0);
    amount = 3;
    VALUE(outcome());
    SHOW(cuGraphKernelNodeSetParams, second, &kernel);
    VALUE(outcome());
    kernel.shape[3] = 2;
    SHOW(cuGraphExecKernelNodeSetParams, executable, second, &kernel);
    VALUE(outcome());
    SHOW(cuGraphNodeSetEnabled, executable, first, 0);
    VALUE(outcome());
    SHOW(cuGraphExecUpdate_v2, executable, graph, host.data());
    VALUE(outcome());
    kernel.shape[3] = 2000;
    SHOW(cuGraphAddKernelNode, &third, graph, 0, 0, &kernel);
    SHOW(cuGraphClone, &clone, graph);
    SHOW(cuGraphAddEmptyNode, &third, clone, &first, 1);
    SHOW(cuGraphAddChildGraphNode, &third, graph, &second, 1, clone);
    SHOW(cuGraphNodeSetEnabled, executable, third, 0);
    SHOW(cuGraphExecUpdate_v2, executable, graph, host.data());
    VALUE(host[0]);
    SHOW(cuGraphDestroyNode, first);
    SHOW(cuGraphInstantiateWithFlags, &executable, graph, 0);
    SHOW(cuGraphDestroy, graph);
    VALUE(outcome());
    SHOW(cuGraphLaunch, 0, stream);
    SHOW(cuGraphDestroy, 0);
  }
};
