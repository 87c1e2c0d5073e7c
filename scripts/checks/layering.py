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

# A header, and the files that may include it.
CONFINED = [
    (r"(cuda|cub|cusolver|nvtx|thrust/|cooperative_groups).*|.*/cuda/.*", r".*/cuda/.*"),
    (r"mpi\.h|framework/comm/mpi\.hpp", r"framework/comm/.*|include/ladle/.*"),
    (r"hdf5\.h|H5.*\.h", r"framework/io/.*"),
]

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.*?)[>"]')


def problems(file: str, text: str) -> Iterator[str]:
    layer = file.split("/")[0]
    if layer not in LAYERS:  # tests and benchmarks may look anywhere
        return
    for number, line in enumerate(text.splitlines(), 1):
        include = INCLUDE.match(line)
        if include is None:
            continue
        quote, header = include.groups()
        folder = header.split("/")[0]
        if (quote == '"' or folder in LAYERS) and folder not in {layer, *LAYERS[layer]}:
            yield f"{file}:{number}: {layer}/ may not include {header}"
        for headers, homes in CONFINED:
            if re.fullmatch(headers, header) and not re.fullmatch(homes, file):
                yield f"{file}:{number}: {header} belongs only in files that match {homes}"


def main() -> int:
    found = [problem for file in sys.argv[1:] for problem in problems(file, Path(file).read_text())]
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
