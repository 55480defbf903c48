#!/bin/sh
# Installs the system packages that are missing for the given purposes, and says which.
# Where there is no apt, or with --check, it only lists them and fails.
#
# Usage: ci/packages.sh [--check] build|openmp|profilers|applications|modules|mpich|slurm|test|lint|bench...
set -eu

missing=

has() { command -v "$1" > /dev/null; }
has_daemon() { has "$1" || [ -x "/usr/sbin/$1" ]; }
has_library() { PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -Eq "$1"; }
has_libclang() { [ -n "${LIBCLANG_PATH:-}" ] || has_library 'libclang[-.][0-9s]'; }
has_libotf2() { [ -n "${TRACEWITNESS_LIBOTF2:-}" ] || has_library 'lib(otf2|open-trace-format2)\.so'; }
# The two systems of modules exclude each other, and either will do.
has_modules() { [ -n "${MODULESHOME:-}" ] || [ -r /usr/share/lmod/lmod/init/sh ] || [ -r /usr/share/modules/init/sh ]; }
has_mpi4py() { /usr/bin/python3 -c 'import mpi4py' 2> /dev/null; }
# A launcher's package may bring the compiler wrapper without the headers.
has_mpi() { has "$1" && echo '#include <mpi.h>' | "$1" -E -x c - > /dev/null 2>&1; }
# bindgen needs clang's own headers too, which the bare library lacks.
has_clang_headers() { [ -n "${LIBCLANG_PATH:-}" ] || ls /usr/lib*/clang/*/include/stddef.h > /dev/null 2>&1; }

# A clang offloads only with its tools and with OpenMP's header, which Debian packages apart.
# That libomp is there says nothing: EZTrace brings the library alone.
has_offloading() {
    [ -n "${OFFLOAD_CXX:-}" ] && return
    for compiler in amdclang++ clang++ $(seq -f 'clang++-%g' 14 30); do
        has "$compiler" && echo '#include <omp.h>' |
            "$compiler" -x c++ -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -fPIC -shared -o /dev/null - 2> /dev/null && return
    done
    return 1
}

# need PACKAGES TEST...: what is there already counts, however it was installed.
need() {
    packages=$1
    shift
    "$@" || missing="$missing $packages"
}

check_only=false
for purpose in "$@"; do
    case $purpose in
        --check) check_only=true ;;
        build)
            need build-essential has cc
            [ -n "${MPI_PKG_CONFIG:-}${CRAY_MPICH_DIR:-}" ] || need 'openmpi-bin libopenmpi-dev' has_mpi "${MPICC:-mpicc}"
            if has_libclang; then need libclang-dev has_clang_headers; else need libclang-dev false; fi
            ;;
        openmp)
            need gfortran has "${FC:-gfortran}"
            need libomp-dev has_library 'libomp\.so'
            need 'clang clang-tools libomp-dev' has_offloading
            ;;
        profilers)
            need uftrace has uftrace
            need eztrace has eztrace
            need libotf2-trace-dev has_libotf2
            ;;
        applications)
            need lammps has lmp
            need hpcc has hpcc
            need python3-mpi4py has_mpi4py
            ;;
        modules) need environment-modules has_modules ;;
        mpich) need 'mpich libmpich-dev' has_mpi mpicc.mpich ;;
        slurm)
            need slurm-wlm has_daemon slurmd
            need slurm-wlm has_daemon slurmctld
            need munge has_daemon munged
            need iproute2 has_daemon ip
            ;;
        test)
            need cmake has cmake
            need pkg-config has pkg-config
            need build-essential has c++
            ;;
        lint)
            need shellcheck has shellcheck
            # Checking the fuzzer compiles libFuzzer.
            need build-essential has c++
            ;;
        bench)
            need python3 has python3
            need sqlite3 has sqlite3
            need otf2-tools has otf2-print
            ;;
        *)
            echo "$0: unknown purpose $purpose" >&2
            exit 2
            ;;
    esac
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
if $check_only || ! has apt-get || ! has "${sudo:-env}"; then
    echo "These are needed (by their Debian package names):$missing" >&2
    exit 1
fi
echo "Installing${sudo:+ through sudo}:$missing"
$sudo apt-get update -qq
# shellcheck disable=SC2086 # The list is meant to be split.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
