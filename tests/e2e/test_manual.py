"""The manual's links lead somewhere, and its copies of the examples are true."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_links_lead_to_files_and_headings():
    links = [
        (page, *link.partition("#")[::2])
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^) ]+)\)", re.sub(r"`.*?`", "", prose(page)))
    ]
    broken = []
    for page, name, anchor in links:
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {name}#{anchor}")
    assert links and not broken


def test_workflows_show_the_examples_that_are_tested():
    for page in ROOT.glob("docs/workflows/*.md"):
        shown = re.findall(r"\(([^(]*\.yaml)\):\n\n```yaml\n(.*?)```", page.read_text(), flags=re.S)
        assert shown, page
        for name, text in shown:
            assert (page.parent / name).read_text().endswith(text), name
