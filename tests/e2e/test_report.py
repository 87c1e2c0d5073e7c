"""`ladle report`, as text and as a page."""

import json
from xml.etree import ElementTree

from user import LADLE

NAME = "<img src=x> & </script>\x1b[2J"


def entry(name="fit", **fields):
    tier = {"budget": 4096, "predicted": 2048, "peak": 1024}
    spans = [(0, "read", 1, 3), (0, "factor", 2, 5), (1, "factor", 3, 5)]
    return {
        "name": name,
        "status": "done",
        "strategy": "sweep",
        "ranks": [0, 1],
        "start": 1,
        "end": 5,
        "phases": {"read": 2, "factor": 3},
        "memory": {"device": tier},
        "timeline": [dict(zip(("rank", "name", "start", "end"), s, strict=True)) for s in spans],
    } | fields


def page_of(user, *entries):
    (user.folder / "report.json").write_text(json.dumps({"jobs": entries}))
    text = user.run(LADLE, "report", "report.json", "--html", "page.html")
    return text, (user.folder / "page.html").read_text()


def boxes(page, chart):
    """The chart's rectangles as (x, y, width), by their tips."""
    svg = ElementTree.fromstring("<svg" + page.split("<svg")[chart].split("</svg>")[0] + "</svg>")
    return {
        box.findtext("title"): tuple(float(box.get(key)) for key in ("x", "y", "width"))
        for box in svg.iter("rect")
    }


def test_the_charts_are_to_scale(user):
    page = page_of(user, entry())[1]
    timeline, memory = boxes(page, 1), boxes(page, 3)
    job, read, factor = (timeline[tip] for tip in ("fit: 4.0 s", "read: 2.0 s", "factor: 3.0 s"))
    assert (read[0], read[2]) == (job[0], job[2] / 2)
    assert factor[0] == job[0] + job[2] / 4
    assert factor[1] > read[1], "phases that overlap need a lane each"
    assert memory["budget"][2] == 2 * memory["predicted"][2] == 4 * memory["peak"][2]


def test_names_stay_text(user):
    text, page = page_of(user, entry(NAME, warnings=[NAME], error=NAME, phases={NAME: 1}))
    assert "<img src=x> & </script>" in text and "\x1b" not in text
    assert "<img" not in page and "script>" not in page and "\x1b" not in page


def test_a_large_batch_shows_its_failures(user):
    failed = entry("last", status="failed", error="the disk is full", end=1)
    page = page_of(user, *(entry(f"job {i}") for i in range(500)), failed)[1]
    assert "the disk is full" in page and "100 of the 501 jobs" in page


def test_an_output_holds_its_report_and_is_never_drawn_over(user):
    user.write_jobs({"name": "made", "generate": {"keys": 1000, "output": "out.h5"}})
    user.run(LADLE, "run", "jobs.yaml")
    for _ in range(2):
        assert "made" in user.run(LADLE, "report", "out.h5", "--html", "new/page.html")
    assert "exists" in user.run(LADLE, "report", "out.h5", "--html", "out.h5", status=1)
    assert user.read("out.h5", "keys").shape == (1000,)


def test_other_files_are_refused_by_name(user):
    user.save("plain.h5", x=[1])
    (user.folder / "cut.json").write_text('{"jobs": [{"name"')
    (user.folder / "empty").touch()
    for file in ("plain.h5", "cut.json", "empty", "missing.json"):
        assert file in user.run(LADLE, "report", file, status=1)
