"""Installs the build that is being tested. tests/install has the tests that build anew."""
import os
import re
import shlex
import stat
import sys
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run, stallwatch
from installed import User, make, public_folder
from mpi import need

PRELOADED = BUILD / "lib/stallwatch"


def install(*settings, goal="install", **options):
    return make(ROOT, "--old-file=all", "--old-file=collector", f"BUILD={BUILD}", goal, *settings, **options)


def tree(folder):
    """All below a folder, with the bytes of the files."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def symbols(library, which="--defined-only"):
    rows = [line.split()[-2:] for line in run("nm", "-D", which, library).stdout.splitlines()]
    return {name for kind, name in rows if kind != "A"}


def bare(names):
    return {name.split("@")[0] for name in names}


@pytest.fixture(scope="module")
def user():
    """Has an installation that was staged under a strict umask, for another prefix, and then moved."""
    with public_folder() as folder:
        install(f"DESTDIR={folder}/it's a stage", "PREFIX=/opt/elsewhere", umask=0o077)
        (folder / "it's a stage/opt/elsewhere").rename(folder / "moved")
        assert tree(folder / "it's a stage") == {"opt": False}
        yield User(folder / "home", folder / "moved")


@pytest.fixture(scope="module")
def trace(user):
    user.records_and_analyzes((user.mpis() or pytest.skip("built without MPI"))[0])
    return "run.sw"


def test_all_that_the_build_runs_from_is_installed_and_open_to_everyone(user):
    for folder in "bin", "include", "lib/stallwatch", "lib/python/stallwatch", "share/stallwatch/patterns", "share/man":
        built = {name: data for name, data in tree(BUILD / folder).items() if "__pycache__" not in name}
        assert built and built.items() <= tree(user.prefix / folder).items(), folder
    assert tree(ROOT / "docs") == tree(user.prefix / "share/doc/stallwatch/docs")
    for path in [user.prefix, *user.prefix.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) in ((0o755,) if path.is_dir() else (0o644, 0o755)), path
        assert path.resolve().is_relative_to(user.prefix.resolve())


def test_an_unprivileged_user_analyzes_with_nothing_of_the_checkout(user, trace):
    done = user.run(need("strace"), "-f", "-e", "trace=file", "stallwatch", "analyze", trace)
    assert "heat: 2 processes" in done.stdout
    assert f"{user.prefix}/share/stallwatch/patterns/late_sender.lua" in done.stderr and f'"{ROOT}/' not in done.stderr
    assert "mpi_latesender" in user.run("stallwatch", "watch", "--list").stdout


def test_a_program_in_c_builds_with_pkg_config_and_binds_the_versioned_library(user, trace):
    def ask(*words):
        return user.run("pkg-config", *words, "stallwatch", PKG_CONFIG_PATH=user.prefix / "lib/pkgconfig").stdout

    assert stallwatch("--version").stdout == "stallwatch " + ask("--modversion")
    user.run("cc", user.examples / "last_to_arrive.c", *shlex.split(ask("--cflags", "--libs")), "-o", "last")
    assert "after rank 0" in user.run("./last", trace, LD_LIBRARY_PATH=user.prefix / "lib").stdout
    assert re.search(r"libstallwatch\.so\.1:\n.* STALLWATCH_1\n", user.run("objdump", "-p", "last").stdout)


def test_python_reads_a_trace(user, trace):
    script = f"import stallwatch; print(stallwatch.__file__, len(stallwatch.Trace('{trace}').locations))"
    file, locations = user.run(sys.executable, "-c", script, PYTHONPATH=user.prefix / "lib/python").stdout.split()
    assert Path(file).is_relative_to(user.prefix) and int(locations) >= 2


def test_the_library_exports_what_the_headers_declare():
    headers = "".join(path.read_text() for path in (ROOT / "tracefmt/include/stallwatch").glob("*.h"))
    declared = re.findall(r"^SW_API [^(;]*?(\w+)\(", headers, re.MULTILINE)
    assert len(declared) > 30
    assert symbols(BUILD / "lib/libstallwatch.so") == {f"{name}@@STALLWATCH_1" for name in declared}


def test_the_preloaded_libraries_export_only_their_entry_points():
    """Those stand in for a function of the C library or of a standard, or are called by name from our own code."""
    libraries = sorted(PRELOADED.glob("*.so"))
    libc = bare(symbols(run("cc", "-print-file-name=libc.so.6").stdout.strip()))
    imported = bare(name for library in libraries for name in symbols(library, "--undefined-only"))
    standard = r"(P?MPI|shmemx?|GOMP|ompt?)_|(start_pes|globalexit|sh(malloc|memalign|realloc|free)|__gmon_start__)$"
    by_name = {"stallwatch_annotate_1", "stallwatch_probe_1", "swm_adapter_bind"}
    if not any(PRELOADED.glob("mpi-*.so")) or b"cannot patch code" in (PRELOADED / "functions.so").read_bytes():
        standard += "|swc_"  # what would call them was left out of this build
    for library in libraries:
        exported = bare(symbols(library))
        assert exported
        assert {name for name in exported - libc - imported - by_name if not re.match(standard, name)} == set(), library


def test_uninstall_leaves_what_was_there_and_what_came_later(tmp_path):
    prefix = tmp_path / "a b's \"prefix\" *"
    for folder in "bin", "include", "share/man/man1":
        (prefix / folder).mkdir(parents=True)
    (prefix / "bin/stallwatch-mine").write_text("mine")
    before = tree(prefix)
    assert "LD_PRELOAD cannot hold a space" in install(f"PREFIX={prefix}").stderr
    assert "late_sender" in run(prefix / "bin/stallwatch", "patterns").stdout
    run(sys.executable, "-m", "compileall", prefix / "lib/python")
    (prefix / "share/stallwatch/patterns/mine.lua").write_text("mine")
    make(ROOT, "uninstall", f"PREFIX={prefix}", f"BUILD={tmp_path}/gone")
    assert tree(prefix) == before | {"share/stallwatch": False, "share/stallwatch/patterns": False,
                                     "share/stallwatch/patterns/mine.lua": b"mine"}
    assert "is not installed" in install(f"PREFIX={prefix}", goal="uninstall").stdout


def test_an_installation_replaces_the_one_before(tmp_path):
    prefix = tmp_path / "new"
    install(f"PREFIX={prefix}")
    with open(prefix / "lib/stallwatch/collector.so", "rb") as loaded:
        install(f"PREFIX={prefix}", goal="install-collector")
        assert os.fstat(loaded.fileno()).st_nlink == 0  # and not written over, under a job that runs
    assert os.listdir(prefix / "bin") == ["stallwatch-record"]
    assert sorted(os.listdir(prefix)) == ["bin", "include", "lib"]
    install(f"PREFIX={prefix}", goal="uninstall")
    assert not prefix.exists()


def test_an_installation_that_fails_changes_nothing(tmp_path):
    prefix = tmp_path / "prefix"
    install(f"PREFIX={prefix}", goal="install-collector")
    (prefix / "share").write_text("in the way")
    before = tree(prefix)
    assert f"{prefix}/share" in install(f"PREFIX={prefix}", status=2).stderr
    assert tree(prefix) == before


@pytest.mark.parametrize("prefix", ["", "relative"])
def test_a_prefix_must_be_absolute(prefix, tmp_path):
    assert "must be an absolute path" in install(f"PREFIX={prefix}", f"DESTDIR={tmp_path}/", status=2).stderr
    assert tree(tmp_path) == {}
