case: 1
about: Shared-memory latency for each direction, width, stride and workgroup size, against a model.
workload: lds-latency
# Another case on the machine would disturb the times.
marks: serialize
pass: 'Incorrect predictions: [0-9]+/90'
expect: kernel
backend:
  hip:
    requires: {gpu: amd}
    profiler: rocprofv3
  cuda:
    requires: {gpu: nvidia}
    profiler: nsys
