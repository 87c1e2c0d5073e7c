"""A user, in a folder of their own, with the built program."""

import json
import os
import subprocess
import time
from pathlib import Path

import h5py
import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LADLE_BUILD", ROOT / "build"))
LADLE = BUILD / "ladle"
LAUNCH = ROOT / "scripts" / "launch"


class User:
    def __init__(self, folder, cache):
        self.folder = folder
        self.env = dict(os.environ, XDG_CACHE_HOME=str(cache))

    def start(self, *command):
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def run(self, *command, status=0):
        """What the command prints, on both streams."""
        process = self.start("timeout", "-k", 5, 300, *command)
        output = process.communicate()[0]
        assert process.returncode == status, output
        return output

    def write_jobs(self, *jobs, name="jobs.yaml", **resources):
        content = {"resources": resources} if resources else {}
        (self.folder / name).write_text(yaml.safe_dump({**content, "jobs": list(jobs)}))

    def save(self, file, **datasets):
        with h5py.File(self.folder / file, "w") as opened:
            opened.update(datasets)

    def read(self, file, path):
        with h5py.File(self.folder / file) as opened:
            return opened[path][()]

    def report_in(self, file):
        return json.loads(self.read(file, "ladle/report"))

    def files(self):
        return {str(p.relative_to(self.folder)) for p in self.folder.rglob("*") if p.is_file()}

    def wait_for_checkpoint(self, process, ranks):
        """Returns once every rank of the running job has noted finished work in its journal."""
        while process.poll() is None:
            journals = list(self.folder.rglob("*.journal"))
            if sum(journal.read_bytes().count(b"\n") > 2 for journal in journals) == ranks:
                return
            time.sleep(0.002)
        raise AssertionError(f"the job ended too soon: {process.communicate()[0]}")


def ladle_processes_under(process):
    """The ids of the Ladle ranks that descend from the process."""
    lines = subprocess.check_output(["ps", "-e", "-o", "pid=,ppid=,comm="], text=True).splitlines()
    table = [line.split(maxsplit=2) for line in lines]
    family = [str(process.pid)]
    for member in family:
        family += [pid for pid, parent, _ in table if parent == member]
    return [int(pid) for pid, _, name in table if pid in family and name == "ladle"]
