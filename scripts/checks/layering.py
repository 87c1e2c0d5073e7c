"""layering.py FILE...: checks that includes point one way, and that libraries stay in place."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The top-level folders whose headers each one may include, besides its own.
LAYERS = {
    "include": set(),
    "framework": set(),
    "sort": {"framework"},
    "solvers": {"framework"},
    "generate": {"framework"},
    "scheduler": {"framework", "sort", "solvers", "generate"},
    "library": {"framework", "scheduler", "ladle"},
}
UNCHECKED = {"tests", "benchmarks"}  # they may look anywhere

CUDA_HEADERS = (
    r"(cuda|cub|thrust|cooperative_groups|nvtx3)/.*"
    r"|(cu|nv|nccl|cooperative_groups|mma|(device|vector|math)_)\w*\.h"
    r"|.*\.cuh|.*/cuda/.*"
)

# A header, and the files that may include it.
CONFINED = [
    (CUDA_HEADERS, r".*/cuda/.*"),
    (r"mpi\.h|framework/comm/mpi\.hpp", r"framework/comm/.*|include/ladle/.*"),
    (r"hdf5\.h|H5.*\.h|framework/io/hdf5/.*", r"framework/io/.*"),
]

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.*?)[>"]')
BACK_END_SWITCH = re.compile(r"\s*#\s*(el)?if.*LADLE_\w*(CUDA|GPU)")


def problems_of_include(file: str, quoted: bool, header: str) -> Iterator[str]:
    layer, folder = file.split("/")[0], header.split("/")[0]
    is_ours = quoted or folder in LAYERS or folder in UNCHECKED
    if {".", ".."} & set(header.split("/")):
        yield f"name {header} from the root of the tree"
    elif is_ours and folder not in {layer, *LAYERS[layer]}:
        yield f"{layer}/ may not include {header}"
    for headers, homes in CONFINED:
        if re.fullmatch(headers, header) and not re.fullmatch(homes, file):
            yield f"{header} belongs only in files that match {homes}"


def problems(file: str, text: str) -> Iterator[str]:
    layer = file.split("/")[0]
    if layer in UNCHECKED:
        return
    if layer not in LAYERS:
        yield f"{file}: {layer} is in no layer. Add it to LAYERS in scripts/checks/layering.py"
        return
    if file.endswith((".cu", ".cuh")) and "/cuda/" not in file:
        yield f"{file}: CUDA code belongs in a cuda/ folder"
    for number, line in enumerate(text.splitlines(), 1):
        if BACK_END_SWITCH.match(line):
            yield f"{file}:{number}: put what differs between back ends in cpu/ and cuda/"
        if include := INCLUDE.match(line):
            for problem in problems_of_include(file, include[1] == '"', include[2]):
                yield f"{file}:{number}: {problem}"


def main() -> int:
    found = [problem for file in sys.argv[1:] for problem in problems(file, Path(file).read_text())]
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
