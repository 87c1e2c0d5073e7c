"""layering.py FILE...: checks that includes point one way, between components, folders and modules,
and that libraries stay in place."""

import re
import sys
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[2]
KINDS = re.findall(r"set\(LADLE_KINDS (.*)\)", (ROOT / "CMakeLists.txt").read_text())[0].split()

# The top-level folders whose headers each one may include, besides its own.
LAYERS = {
    "include": set(),
    "framework": set(),
    **{kind: {"framework"} for kind in KINDS},
    "scheduler": {"framework", *KINDS},
    "library": {"framework", "scheduler", "ladle"},
    "python": {"framework", "scheduler", "library"},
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
    (r"hdf5\.h|H5.*\.h|framework/io/formats/hdf5/.*", r"framework/io/.*"),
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
        yield f"{file}: {layer} is in no layer. Add a kind of job to LADLE_KINDS in CMakeLists.txt"
        return
    if file.endswith((".cu", ".cuh")) and "/cuda/" not in file:
        yield f"{file}: CUDA code belongs in a cuda/ folder"
    for number, line in enumerate(text.splitlines(), 1):
        if BACK_END_SWITCH.match(line):
            yield f"{file}:{number}: put what differs between back ends in cpu/ and cuda/"
        if include := INCLUDE.match(line):
            for problem in problems_of_include(file, include[1] == '"', include[2]):
                yield f"{file}:{number}: {problem}"


def cycle(texts: dict[str, str], unit_of: Callable[[PurePosixPath], object]) -> Iterator[str]:
    """The includes that lead from a unit of the tree back to itself, if any do."""
    includes: dict[tuple[object, object], str] = {}
    for file, text in texts.items():
        for header in re.findall(r'^#include "(.*?)"', text, re.MULTILINE):
            user, used = unit_of(PurePosixPath(file)), unit_of(PurePosixPath(header))
            if user != used and file.split("/")[0] not in UNCHECKED:
                includes[used, user] = f"{file} includes {header}"
    graph: TopologicalSorter[object] = TopologicalSorter()
    for used, user in includes:
        graph.add(user, used)
    try:
        graph.prepare()
    except CycleError as error:
        steps = [includes[step] for step in pairwise(error.args[1])]
        yield f"{', and '.join(reversed(steps))}: includes must point one way"


def main() -> int:
    texts = {file: Path(file).read_text() for file in sys.argv[1:]}
    found = [problem for file, text in texts.items() for problem in problems(file, text)]
    found += cycle(texts, lambda path: path.parent)
    found += cycle(texts, lambda path: path.with_suffix(""))
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
