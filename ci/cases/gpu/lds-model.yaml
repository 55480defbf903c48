case: 1
about: Shared-memory latencies against their model. It is skipped where the model is uncalibrated.
workload: lds-latency
args: --require-calibrated
requires: gpu
# Another case on the machine would disturb the times.
marks: [serialize, calibrated]
pass: The model is verified
