"""The files that released versions wrote, and what those versions read from them."""
import gzip
import json
import tempfile
from pathlib import Path

import pytest

from analysis import analyze
from harness import ROOT, stallwatch

FOLDER = ROOT / "tests" / "compatibility"
V1 = FOLDER / "v1"


def printed(*arguments, **options):
    return json.loads(stallwatch(*arguments, "--format", "json", **options).stdout)


def by_key(rows, *columns):
    return {" ".join(str(row[column]) for column in columns): row["value"] for row in rows}


def read_trace(trace):
    """Its summary, events and readings, and each metric of its analysis on each thread."""
    with tempfile.TemporaryDirectory() as folder:
        cube = Path(folder) / "run.cube"
        result = analyze(trace, output=cube)
        rows = printed("cube", "dump", cube, "--sum", "callpaths")
    values = {metric: by_key([row for row in rows if row["metric"] == metric], "rank", "thread")
              for metric in result.units}
    return {"info": printed("info", trace), "events": printed("events", trace),
            "messages": printed("events", trace, "--messages"), "capacity": printed("capacity", trace),
            "partial": result.run["partial"], "values": {metric: sorted(map(list, cells.items()))
                                                         for metric, cells in values.items()}}


def read_cube(cube):
    report = printed("report", cube)
    findings = [{key: finding[key] for key in ("id", "seconds", "callpath")} for finding in report["findings"]]
    return {"cells": printed("cube", "dump", cube), "run": report["run"], "findings": findings,
            "difference": report.get("difference", {}).get("seconds")}


def answer_file(path):
    return path.with_name(path.name.split(".")[0] + ".json.gz")


def answer_for(path):
    return json.loads(gzip.decompress(answer_file(path).read_bytes()))


def check_holds(old, new, where="the answer"):
    """Objects may have gained members. All else must be as it was."""
    if isinstance(old, dict):
        assert not old.keys() - new.keys(), where
        for key, value in old.items():
            check_holds(value, new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), where
        for index, value in enumerate(old):
            check_holds(value, new[index], f"{where}[{index}]")
    elif old != new:
        assert float in (type(old), type(new)) and new == pytest.approx(old, rel=1e-6, abs=1e-9), (where, old, new)


def freeze(path):
    """Writes the answer for a new trace or cube. It never replaces one."""
    answer = (read_trace if path.is_dir() else read_cube)(path)
    with answer_file(path).open("xb") as file:
        file.write(gzip.compress(json.dumps(answer).encode(), mtime=0))
