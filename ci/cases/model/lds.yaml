case: 1
about: The predictions of the LDS sweep, which need no GPU.
workload: lds-latency
args: [--model-only, --arch, gfx950]
marks: pre_checkin
ledger: false
pass:
  - read b32 s1 wgs64\. passes 4,
  - read b128 s8 wgs64\. passes 32,
  - write b64 s4 wgs64\. passes 16,
