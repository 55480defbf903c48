case: 1
about: The 450 kernels of the LDS sweep. Their latencies are verified by gpu/lds-model.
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
