"""One call, from its keywords to its report."""

import json
import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _native, _ranks
from ._errors import Error, LadleWarning
from ._memory import Memory
from ._progress import Listener, progress_columns
from ._result import OutputFile, Result
from ._sources import Sources

Jobs = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]

_BESIDE_THE_KIND = ("name", "ranks", "grid", "strategy")
_RESOURCES = (
    *("device", "device_memory", "host_memory", "scratch", "scratch_limit", "transport"),
    *("checkpoint_every", "profile", "report", "trace", "force", "overwrite", "quiet"),
)


def _check_utf8(*values: Any) -> None:
    """Python keeps the other bytes of a file's name as surrogates, which JSON cannot carry."""
    text = json.dumps(values, ensure_ascii=False)
    if stray := re.search("[\ud800-\udfff]", text):
        name = text[text.rfind('"', 0, stray.start()) + 1 : text.find('"', stray.end())]
        raise Error(f"the name {name!r} is not UTF-8. Rename it, or give a link to such a file.")


def _with_subject(message: str) -> str:
    """The planner words its messages to follow a job's name."""
    message = re.sub("^its ", "the job's ", message)
    return re.sub("^(?=(needs|has no|fits no|asks for) )", "the job ", message)


class _Call:
    def __init__(self, name: str, comm: Any, in_memory: bool = False) -> None:
        if comm is not None:
            _ranks.check_comm(comm)
        self.name = f"ladle.{name}"
        self.comm = comm
        self.sources = Sources(may_leave_behind=in_memory and comm is None)

    def send(
        self, document: Callable[[], dict[str, Any]], request: dict[str, Any]
    ) -> dict[str, Any]:
        def prepare() -> dict[str, Any]:
            jobs = document()
            names = [one.name for held in self.sources.held.values() for one in held.columns]
            _check_utf8(jobs, request, names)
            self.gpu, self.library = self.sources.gpu()
            return jobs

        jobs = _ranks.together(self.comm, prepare)
        if self.comm is not None:
            _ranks.agree_on_types(self.comm, self.sources.held)
        _ranks.together(self.comm, self.sources.check)
        request |= {
            "name": self.name,
            "text": json.dumps(jobs, ensure_ascii=False),
            "columns": progress_columns(),
            "sources": {name: one.describe() for name, one in self.sources.held.items()},
            "gpu": self.gpu,
        }
        if self.library:
            request |= {"results_gpu": self.gpu, "idle_in_pool": self.library.idle_bytes()}
        # A sort writes every byte of its results.
        self.memory = Memory(self.library, zeroed=not request.get("by_rows"))
        listener = Listener()
        try:
            reply = _native.call(request, self.memory, listener, self.comm)
        except Error as error:
            raise Error(self._reworded(str(error))) from self.memory.failure
        heard = self.sources.warnings + listener.warnings
        self._conclude(reply["report"], heard, "by_rows" not in request)
        return reply

    def _reworded(self, message: str) -> str:
        """Without the line of a job file that the user never saw, and with keywords for flags."""
        message = re.sub(rf"^{re.escape(self.name)}:\d+[^:]*: ", "", message)
        flags = "|".join(key.replace("_", "-") for key in sorted(_RESOURCES, reverse=True))
        return re.sub(rf"(?<![\w-])--({flags})\b", lambda m: f"`{m[1].replace('-', '_')}`", message)

    def _conclude(self, report: dict[str, Any], heard: list[str], is_batch: bool) -> None:
        """Every rank warns and raises as the report says, whichever of them heard of it."""

        def said(job: dict[str, Any], text: str) -> str:
            return f"{job['name']}: {text}" if is_batch else _with_subject(text)

        jobs = report["jobs"]
        of_jobs = tuple(job["name"] + ": " for job in jobs)
        texts = [text for text in heard if not text.startswith(of_jobs)]
        failures = []
        for job in jobs:
            texts += [said(job, text) for text in job["warnings"]]
            if job["status"] == "interrupted":
                raise KeyboardInterrupt
            if job["status"] == "failed":
                failures.append(self._reworded(said(job, job["error"])))
        for text in texts:
            warnings.warn(self._reworded(text), LadleWarning, stacklevel=5)
        if failures:
            raise Error("\n".join(failures), report) from self.memory.failure


def one_job(kind: str, keys: dict[str, Any], comm: Any) -> Result:
    keys = {key: value for key, value in keys.items() if value is not None}
    resources = {key: keys.pop(key) for key in _RESOURCES if key in keys}
    job = {key: keys.pop(key) for key in _BESIDE_THE_KIND if key in keys}
    in_memory = "output" not in keys
    call = _Call(kind, comm, in_memory)
    job[kind] = {"output": kind} | keys
    by_rows = kind == "sort"

    def converted() -> dict[str, Any]:
        if isinstance(output := keys.get("output"), str | os.PathLike):
            _check_utf8(os.path.abspath(output))  # which is how the results are found again
        return {"resources": call.sources.job(resources), "jobs": [call.sources.job(job)]}

    reply = call.send(converted, {"command": "run", "in_memory": in_memory, "by_rows": by_rows})

    entry = reply["report"]["jobs"][0]
    sort_keys = call.sources.sorts[0] if by_rows else {}
    origins = call.sources.origins(sort_keys)
    if in_memory:
        names = (path.lstrip("/") for path in reply["paths"])
        datasets = {name: call.memory.datasets[name] for name in names}
        if call.sources.behind:
            from ._frames import with_columns_left_behind

            datasets = with_columns_left_behind(datasets, call.sources.behind)
        return Result(entry, datasets, origins, sort_keys)
    for name, origin in origins[0].items():
        if origin.is_codes:
            message = f"{reply['file']} holds the codes of {name}, but not its categories."
            warnings.warn(message, LadleWarning, stacklevel=3)
    reading = {
        "results_gpu": call.gpu if call.library else None,
        "rank": 0 if comm is None else comm.rank,
        "ranks": 1 if comm is None else comm.size,
        "by_rows": by_rows,
        "given": reply["given"],
    }
    file = OutputFile(reply["file"], call.library, reading)
    return Result(entry, file, origins, sort_keys)


def batch(
    command: str, jobs: Jobs, resources: dict[str, Any], comm: Any, ranks: int | None = None
) -> dict[str, Any]:
    call = _Call(command, comm)
    request: dict[str, Any] = {"command": command}

    def converted() -> dict[str, Any]:
        if ranks is not None and not 1 <= ranks <= 1 << 20:
            raise Error(f"`ranks` must be from 1 to {1 << 20}.")
        request["ranks"] = None if ranks is None else int(ranks)
        document: dict[str, Any] = {}
        if isinstance(jobs, Mapping):
            document = dict(jobs) if "jobs" in jobs else {"jobs": [jobs]}
        elif not isinstance(jobs, str | os.PathLike | Iterable):
            raise TypeError(f"`jobs` is a job file, or a list of files or of jobs, not {jobs!r}")
        else:
            listed = [jobs] if isinstance(jobs, str | os.PathLike) else list(jobs)
            if listed and all(isinstance(one, str | os.PathLike) for one in listed):
                request["files"] = [os.fspath(file) for file in listed]
            else:
                document["jobs"] = listed
        given = {key: value for key, value in resources.items() if value is not None}
        document["resources"] = {**(document.get("resources") or {}), **given}
        done = [call.sources.job(job) for job in document.pop("jobs", ())]
        return {key: call.sources.job(one) for key, one in document.items()} | {"jobs": done}

    report: dict[str, Any] = call.send(converted, request)["report"]
    return report
