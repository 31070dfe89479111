# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the source tree.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

build_dir=${GPUOPT_BUILD_DIR:-build}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(env -u OMP_NUM_THREADS nproc)}

# NVIDIA's packages leave nvcc off PATH.
if [[ -x /usr/local/cuda/bin/nvcc ]]; then PATH+=:/usr/local/cuda/bin; fi
# Unlike -G, the variable does not clash with a folder that was configured for Make.
if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi

# Both take CMake's options.
configure() { cmake -S . -B "$build_dir" "$@"; }
build() { configure "$@" && cmake --build "$build_dir" --parallel "$jobs"; }
