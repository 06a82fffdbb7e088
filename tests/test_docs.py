"""The manual's code runs, and its links lead somewhere."""

import re
import textwrap
from urllib.parse import unquote

import pytest

from tests.builders import ROOT
from tests.programs import run_program

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(
    r"^(?P<skip> *<!-- not run -->\s*\n)?(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^(?P=indent)```$",
    re.M | re.S,
)
RUNNER = """
import subprocess, sys
namespace = {"__name__": "__main__"}
for language, code in blocks:
    if language == "python":
        exec(compile(code, page, "exec"), namespace)
    elif subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code, page]).returncode:
        sys.exit(f"{page}: this block failed:\\n{code.strip()}")
"""


def blocks(page):
    """The blocks to run, each padded so that an error gives its line in the page."""
    text = page.read_text("utf-8")
    return [
        (block["language"], "\n" * text.count("\n", 0, block.start("code")) + textwrap.dedent(block["code"]))
        for block in FENCE.finditer(text)
        if block["language"] in ("python", "sh") and not block["skip"]
    ]


def run_page(page, folder, unavailable):
    script = f"page, blocks = {str(page)!r}, {blocks(page)!r}{RUNNER}"
    return run_program(["-c", script], folder, unavailable)


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ +(.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    def resolves(link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))

    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link for link in links if not re.match(r"\w+:", link) and not resolves(link)]


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, unavailable):
    run_page(page, tmp_path, unavailable)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_escapes_under_another_name(page):
    languages = {block["language"] for block in FENCE.finditer(page.read_text("utf-8"))}
    assert not languages & {"py", "python3", "pycon", "bash", "shell", "console"}


def test_faults_in_a_page_are_found(tmp_path):
    page = tmp_path / "page.md"
    good = (
        "# A `title`\n[up](#a-title) [lost](#other) [gone](absent.md) [web](https://example.org)\n"
        "```python\nname = 'a.txt'\n```\n```sh\necho made > a.txt\n```\n"
        "<!-- not run -->\n```sh\nfalse\n```\n```python\nprint(open(name).read())\n```\n"
    )
    page.write_text(good)
    assert run_page(page, tmp_path, pytest.fail).strip() == "made"
    assert broken_links(page) == ["#other", "absent.md"]
    for bad, message in (
        ("```sh\nfalse\ntrue\n```\n", "block failed"),
        ("```python\n1 / 0\n```\n", "line 17"),
    ):
        page.write_text(good + bad)
        with pytest.raises(AssertionError, match=message):
            run_page(page, tmp_path, pytest.fail)
