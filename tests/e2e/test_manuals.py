"""The man pages in man, and the completion in an interactive bash, against the options that the commands take."""
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, run, stallwatch
from mpi import compile_with, need

COMMANDS = re.findall(r"^  (\w+) ", stallwatch("--help").stdout, re.MULTILINE)
COMPLETION = BUILD / "share/bash-completion/completions/stallwatch"
FRAMEWORK = Path("/usr/share/bash-completion/bash_completion")
PATH = f"{BUILD}/bin:/usr/bin:/bin"


def man(page):
    """Found from the PATH alone."""
    done = run(need("man"), "--warnings", page, env={"PATH": PATH, "MANWIDTH": "100", "LC_ALL": "C.UTF-8"})
    assert done.stderr == ""
    return done.stdout


def assert_has_all_of(page, help_text):
    assert set(help_text.split()) - set(page.split()) <= {"Usage:", "Commands:"}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_page_has_all_of_its_help(command):
    page = man(f"stallwatch-{command}")
    assert_has_all_of(page, stallwatch(command, "--help").stdout)
    layout = rf"^NAME\n +stallwatch-{command} - \w.*^SYNOPSIS\n +stallwatch {command} .*^OPTIONS\n"
    assert re.search(layout, page, re.MULTILINE | re.DOTALL)


def test_the_first_page_leads_to_all_others():
    page = man("stallwatch")
    assert_has_all_of(page, stallwatch("--help").stdout)
    assert len(COMMANDS) > 10 and all(f"stallwatch-{command}(1)" in page for command in [*COMMANDS, "mpi"])


def test_the_page_of_stallwatch_mpi_has_all_of_its_help():
    assert_has_all_of(man("stallwatch-mpi"), run(need(BUILD / "bin/stallwatch-mpi"), "--help").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_completion_and_so_the_help_know_exactly_the_flags_that_a_command_takes(command):
    spy = compile_with("cc", "list_options.c", "-shared", "-fPIC")
    taken = set(stallwatch(command, env={"LD_PRELOAD": spy}).stdout.split())
    script = '''source "$1"
        for key in "${!_stallwatch_flags[@]}"; do
            [[ "$key " == "stallwatch $2 "* ]] || continue
            for flag in ${_stallwatch_flags[$key]}; do echo "$flag${_stallwatch_values[$key $flag]:+=}"; done
        done'''
    assert "--help" in taken and set(run("bash", "-c", script, "bash", COMPLETION, command).stdout.split()) == taken


def after_tab(lines, start):
    """What each line has become when Tab was pressed at its end."""
    terminal, inner = pty.openpty()
    with subprocess.Popen(["bash", "--norc", "--noprofile", "-i"], stdin=inner, stdout=inner, stderr=inner,
                          start_new_session=True, env={"PATH": PATH, "TERM": "dumb", "INPUTRC": "/dev/null",
                                                       "HISTFILE": "", "XDG_DATA_DIRS": BUILD / "share"}) as bash:
        os.close(inner)

        def send(keys):
            os.write(terminal, keys.encode())
            seen = b""
            while not seen.endswith(b"<ready>"):
                assert select.select([terminal], [], [], 30)[0], seen
                seen += os.read(terminal, 4096)

        try:
            # Ctrl-T moves the line into a file.
            send(f"""{start}; bind -x '"\\C-t": echo "$READLINE_LINE" >>lines; READLINE_LINE='; PS1='<rea''dy>'\n""")
            for line in lines:
                send(f"{line}\t\x14")
        finally:
            bash.kill()
            os.close(terminal)
    return Path("lines").read_text().splitlines()


@pytest.mark.parametrize("start", [COMPLETION, FRAMEWORK], ids=["alone", "loaded by bash-completion"])
def test_tab_completes_commands_flags_choices_and_paths(start):
    if not start.exists():
        pytest.skip("bash-completion is not installed")
    Path("my run.sw").mkdir()
    Path("my file.cube").touch()
    wanted = {
        "stallwatch ana": "stallwatch analyze ",
        "stallwatch --v": "stallwatch --version ",
        "stallwatch analyze --forw": "stallwatch analyze --forward-only ",
        "stallwatch report --format j": "stallwatch report --format json ",
        "stallwatch report --format=m": "stallwatch report --format=markdown ",
        "stallwatch report --format=json my\\ f": "stallwatch report --format=json my\\ file.cube ",
        "stallwatch analyze -j my": "stallwatch analyze -j my",
        "stallwatch cube du": "stallwatch cube dump ",
        "stallwatch cube dump a.cube --sum t": "stallwatch cube dump a.cube --sum threads ",
        "stallwatch cube cut --pr": "stallwatch cube cut --prune ",
        "stallwatch cube mean --pr": "stallwatch cube mean --pr",
        "stallwatch record -o my": "stallwatch record -o my\\ run.sw/",
        "stallwatch record --functions --no-t": "stallwatch record --functions --no-throttle ",
        "stallwatch record -o x.sw -- sha256s": "stallwatch record -o x.sw -- sha256sum ",
        "stallwatch record ./app --no-t": "stallwatch record ./app --no-t",
        "stallwatch record ./app my\\ f": "stallwatch record ./app my\\ file.cube ",
        "stallwatch-record --samp": "stallwatch-record --sample ",
        "stallwatch-mpi a": "stallwatch-mpi analyze ",
    }
    assert after_tab(wanted, f"source '{start}'") == list(wanted.values())
