#!/bin/sh
# A small part of the matrix: one workload under two real profilers. uftrace passes, and EZTrace's
# clock skew is caught as the known defect that it is.
#
# Usage: ci/demo.sh BIN_DIR WORK_DIR
set -eu

exec "$1/launch" run --out "$2" -k mpi/small/allreduce --profiler uftrace,eztrace --require all
