"""The `view` command: what it refuses, and which source code it hands out."""
import base64
import json
import os
import re
import urllib.error
import urllib.request
import zlib
from pathlib import Path

import pytest

from browser import served, single_file
from cubefiles import scripted
from harness import refusal, stallwatch


@pytest.fixture
def cube():
    single_file(scripted("in.cube", "0..1ms work"), output="first.html")  # skips if there is no viewer
    return "in.cube"


def resources(path):
    found = re.findall(r'data-resource="([^"]*)">([^<]*)<', Path(path).read_text())
    return {name: zlib.decompress(base64.b64decode(text)) for name, text in found}


def sources_in(path):
    """{the name in the cube: what the file holds of it}"""
    held = resources(path)
    names = json.loads(held["definitions"])["files"]
    return {names[int(name.split("=")[1])]: json.loads(data) for name, data in held.items()
            if name.startswith("source?")}


def naming(*files, line=1):
    """A cube with a call from each file."""
    return scripted("in.cube", "|".join(f'{i}ms..{i + 1}ms f{i}@"{file}":{line}/work' for i, file in enumerate(files)))


def ask(url, route, body=None):
    base, token = url.split("?")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"{base}api/{route}".replace("TOKEN", token), body and json.dumps(body).encode()) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


@pytest.mark.parametrize("arguments, words", [
    ([], "needs a cube or a trace"),
    (["absent.cube", "-o", "out.html"], "absent.cube"),
    (["in.cube", "absent.cube", "-o", "out.html"], "absent.cube"),
    (["in.cube", "--baseline", "absent.cube", "-o", "out.html"], "absent.cube"),
    (["in.cube", "-o", "./in.cube"], "is an input"),
    (["in.cube", "-o", "out.cube"], "writes HTML"),
    (["in.cube", "-o", "absent/out.html"], "cannot be written"),
    (["in.cube", "-o", "out.html", "--max-size", "1e9"], "--max-size"),
    (["in.cube", "-o", "out.html", "--port", "8000"], "for the server"),
    (["in.cube", "-o", "out.html", "--source", "some"], "none, parts or all"),
    (["in.cube", "-o", "out.html", "--source-path", ".:absent"], "absent: is in --source-path"),
    (["in.cube", "--max-size", "5MB"], "needs -o"),
    (["in.cube", "-o", "out.html", "--max-size", "5"], "from 500kB to 400MB"),
    (["in.cube", "--port", "8.5"], "--port"),
])
def test_bad_usage_is_refused_and_leaves_nothing(cube, arguments, words):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in refusal("view", *arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_difference_is_no_baseline(cube):
    stallwatch("cube", "diff", cube, cube, "-o", "diff.cube")
    assert "diff.cube: is a difference" in refusal("view", cube, "--baseline", "diff.cube", "-o", "out.html")


def test_only_source_code_is_read_whatever_a_cube_names():
    Path(".private").mkdir()
    for name in ("good.c", "notes.txt", "settings.py", ".private/key.c", "unnamed.c"):
        Path(name).write_text(f"text of {name}\n")
    Path("binary.c").write_bytes(b"text of\0binary.c")
    Path("link.c").symlink_to("notes.txt")
    Path("folder.c").mkdir()
    os.mkfifo("pipe.c")
    names = ["good.c", "notes.txt", "settings.py", ".private/key.c", "binary.c", "link.c", "folder.c", "pipe.c",
             "good.c/../notes.txt"]
    cube = naming(*names)
    sources = sources_in(single_file(cube))
    assert sorted(sources) == sorted(names) and [name for name in names if "problem" not in sources[name]] == ["good.c"]
    assert re.findall(rb"text of[^\"]*", b"".join(resources("report.html").values())) == [b"text of good.c"]
    with served(cube) as url:
        files = json.loads(ask(url, "definitions?TOKEN")[1])["files"]
        replies = [ask(url, f"source?file={number}&TOKEN")[1] for number in range(len(files))]
        assert [name for name, reply in zip(files, replies) if b"text of" in reply] == ["good.c"]
        for wanted in (len(files), -1, "unnamed.c", Path("unnamed.c").resolve()):
            assert ask(url, f"source?file={wanted}&TOKEN")[0] == 404
        assert ask(url, f"source?file={files.index('good.c')}")[0] in (401, 403)


def test_a_file_holds_only_the_surroundings_of_named_lines_and_says_so():
    Path("long.c").write_bytes(b"".join(b"line %d \xe9\r\n" % i for i in range(1, 501)))
    cube = naming("long.c", line=200)
    parts = sources_in(single_file(cube))["long.c"]["parts"]
    assert parts == [{"first": 185, "lines": [f"line {i} é" for i in range(185, 241)]}]
    assert str(Path("long.c").resolve()) in stallwatch("view", cube, "-o", "report.html").stderr
    assert len(sources_in(single_file(cube, "--source", "all"))["long.c"]["parts"][0]["lines"]) == 500
    assert stallwatch("view", cube, "-o", "report.html", "--source", "none").stderr == ""
    assert b"line 200" not in b"".join(resources("report.html").values())


def test_moved_sources_are_found_by_the_longest_end_of_their_name():
    Path(".checkout/src").mkdir(parents=True)
    Path(".checkout/src/a.c").write_text("right\n")
    Path(".checkout/a.c").write_text("wrong\n")
    cube = naming("/nowhere/project/src/a.c")
    (source,) = sources_in(single_file(cube, "--source-path", ".checkout")).values()
    assert source["parts"][0]["lines"] == ["right"] and not source["is_newer"]
    os.utime(cube, (0, 0))
    (source,) = sources_in(single_file(cube, "--source-path", ".checkout")).values()
    assert source["is_newer"]


def test_a_selection_that_does_not_fit_the_cube_is_refused(cube):
    fitting = {"run": 0, "by": "location", "metrics": [0, 1]}
    with served(cube) as url:
        assert ask(url, "values?TOKEN", fitting)[0] == 200
        for change in ({"run": 1}, {"run": -1}, {"metrics": [0, 10**9]}, {"metrics": [-1, 2]}, {"among": [0, 99]},
                       {"among": "all"}):
            assert ask(url, "values?TOKEN", {**fitting, **change})[0] == 400
