"""Runs clang-tidy on each source of a configured build, once, however many variants are compiled from it.

usage: python3 scripts/tidy.py BUILD_DIR JOBS [SOURCE]...
"""
import json
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GCC_ONLY = ("-Werror", "-mmove-max", "-mstore-max")


def choose_entries(build):
    """One compile command for each source in the tree. Of a kernel's variants, one in f32, AVX2 if built."""
    entries = json.loads((build / "compile_commands.json").read_text())
    entries.sort(key=lambda entry: ("-DGPUOPT_BITS=32" in entry["command"], "SUFFIX=avx2" in entry["command"]))
    chosen = {Path(entry["file"]).resolve(): entry for entry in entries}
    return {path: entry for path, entry in chosen.items() if ROOT in path.parents and build not in path.parents}


def cuda_flags(nvcc, flags, scratch):
    """Turns nvcc's flags into clang's. Older clangs expect the texture headers that CUDA 12 dropped."""
    toolkit = Path(nvcc).resolve().parent.parent
    defines = [flag for flag in flags if flag.startswith("-D")]
    return defines + [
        "-xcuda", "--cuda-host-only", "--cuda-gpu-arch=sm_80", f"--cuda-path={toolkit}", "-nocudalib",
        "-std=c++17", "-Wno-unknown-cuda-version", "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__",
        "-D__TEXTURE_INDIRECT_FUNCTIONS_H__", f"-isystem{scratch}", f"-isystem{toolkit}/include/cccl",
        f"-I{ROOT}/kernels", f"-I{ROOT}/kernels/cuda", f"-I{ROOT}/src/include",
    ]


def tidy(path, entry, scratch):
    compiler, *flags = shlex.split(entry["command"])
    if path.suffix == ".cu":
        flags = cuda_flags(compiler, flags, scratch)
    else:
        flags = [flag for flag in flags[: flags.index("-o")] if not flag.startswith(GCC_ONLY)]
    command = ["clang-tidy", "--quiet", str(path), "--", *flags]
    return subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True, check=False)


def main(build, jobs, *wanted):
    entries = choose_entries(Path(build).resolve())
    paths = [Path(name).resolve() for name in wanted] or sorted(entries)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(int(jobs)) as pool:
        Path(scratch, "texture_fetch_functions.h").touch()
        for result in pool.map(lambda path: tidy(path, entries[path], scratch), paths):
            if result.returncode != 0:
                failures += 1
                print(result.stdout or result.stderr, flush=True)
    print(f"clang-tidy: findings in {failures} of {len(paths)} sources")
    return 1 if failures or not paths else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
