"""The commands of the README and the tutorial work as printed, and the manual refers only to what exists."""
import os
import re
import shlex
from pathlib import Path

import pytest

from frozen import FOLDER
from harness import BUILD, ROOT, run, timed
from mpi import need

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md"), *ROOT.glob("tests/*/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

# `deps` would install packages and `test` would start these tests again, so make only goes through their rules.
MAKE = """make() {
    for word; do
        shift
        case $word in deps | test) command make -C "$ROOT" -n $word ;; *) set -- "$@" "$word" ;; esac
    done
    [ $# = 0 ] || command make -C "$ROOT" "$@"
} >&2"""


def follow(page, path):
    """Does in one shell what the page says. For each output that it shows, gives that and the real one."""
    need("mpicc")
    os.symlink(ROOT / "examples", "examples")
    script, shown = ["set -e", MAKE], {}
    for number, (kind, text) in enumerate(re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)):
        if kind == "sh":
            script += ["{", text, f"}} >~/output-{number}"]
        elif kind == "diff":
            old, new = (shlex.quote(line[1:]) for line in text.splitlines())
            script += [f"source=$(cat *.c); echo \"${{source/{old}/{new}}}\" >*.c"]
        else:
            shown[Path(f"output-{number - 1}")] = text
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    run("bash", "-c", "\n".join(script), timeout=600,
        env={**environment, "HOME": os.getcwd(), "PATH": path, "ROOT": str(ROOT)})
    return [(text, file.read_text()) for file, text in shown.items()]


def check_alike(shown, real, *patterns):
    """Each pattern must find the same in both."""
    for pattern in patterns:
        found = [re.search(pattern, " ".join(text.split())) for text in (shown, real)]
        assert all(found) and found[0].groups() == found[1].groups(), f"{pattern}\n{shown}\n{real}"


REPORT = r"(\w+: 2 processes on 1 host), .* Time: .* Efficiency: .* Hotspots: [\d.]+ % [\d.]+ m?s (\w+ \(\S+\))"


@timed
def test_the_commands_of_the_readme():
    (shown, real), = follow(ROOT / "README.md", os.environ["PATH"])
    check_alike(shown, real, REPORT, r"(mean temperature .*? [\d.]+)", r"\((mpi_latesender)\) .*? in (MPI_\w+ \(\S+\))")
    assert Path("report.html").read_text().lower().startswith("<!doctype html>")


@timed
def test_the_commands_of_the_tutorial():
    area, before, dump, after, change, verdict = follow(ROOT / "docs/tutorial.md", f"{BUILD}/bin:{os.environ['PATH']}")
    assert area[0] == area[1] and after[1].startswith(area[0])
    check_alike(*before, REPORT, r"1\. (.*?), .*? \((\w+)\) (rank 1 waits) .*? of the run (.*?) Try:")
    check_alike(*dump, r"^(\S+) comp,sec,\S+,0,0,\S+ comp,sec,\S+,1,0,\S+$")
    check_alike(*after, REPORT, r"1\. Hotspot")
    check_alike(*change, r"takes [\d.]+ m?s (less than before.cube)",
                r"Better in after.cube: -[\d.]+ m?s (.*? on rank \d)")
    check_alike(*verdict, r"(pass waiting < 25%).*(1 check passed)")
    run(BUILD / "bin/stallwatch", "check", "tutorial/before.cube", "--budget", "waiting < 25%", status=1)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub("`[^`\n]*`", "", prose(page))):
        name, _, anchor = target.partition("#")
        if "://" not in target:
            yield (page.parent / name).resolve() if name else page, anchor


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        headings = re.findall("^#+ (.*)", prose(file), re.M) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
        assert not anchor or anchor in anchors, file


@each_page
def test_the_files_and_options_that_a_page_names_exist(page):
    text = page.read_text()
    folders = "analyzer|collector|docs|examples|packaging|patterns|tests|tracefmt|viewer"
    for name in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.*-]*[\w*]", text):
        assert list(ROOT.glob(name)), name
    options = {line.split("=")[0] for line in (FOLDER / "commands.txt").read_text().splitlines()}
    for command, words in re.findall(r"\bstallwatch (\w+)(.*?)(?= -- |[`|&#')]|$)", text, re.M):
        for option in re.findall(r"(?<!\S)--?[a-z][\w-]*", words) if command in options else []:
            assert f"{command} {option}" in options


def test_the_readme_leads_to_each_page():
    assert set(ROOT.glob("docs/*.md")) - {file for file, _ in links(ROOT / "README.md")} == set()
