"""Runs what the manifests in examples/kubernetes/ would, as far as that goes without a cluster."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

import attached
from attached import UID, WEB, analyzed, groups, innermost, recording, seconds_in, wait_for, with_only
from harness import BUILD, ROOT, STALLWATCH, run, stallwatch
from mpi import need

stage = attached.stage
EXAMPLES = ROOT / "examples" / "kubernetes"
PROFILER = {container["name"]: container for container in
            yaml.safe_load((EXAMPLES / "node-profiler.yaml").read_text())["spec"]["template"]["spec"]["containers"]}


def capabilities(name):
    return PROFILER[name]["securityContext"]["capabilities"].get("add", [])


@pytest.fixture
def web(stage):
    """Another user's container on a node, with a program that only that user may read."""
    stage.make_node()
    stage.need_default_paranoia()
    return stage.start_web(is_private=True)


def test_the_profiler_needs_each_of_its_capabilities(stage, web):
    first, *others = capabilities("stacks")
    refused = run(*stage.node, *with_only(*others), STALLWATCH, "record", "--system", status=2, timeout=20)
    assert f"needs the capability CAP_{first}" in refused.stderr
    for missing in others:
        kept = [name for name in capabilities("stacks") if name != missing]
        with recording("--system", "--force", before=[*stage.node, *with_only(*kept)], output=missing) as recorder:
            web.order("serve")
        analyzed(missing)
        assert seconds_in(groups("stack"), "httpd") > 0.1 and not seconds_in(groups("stack"), "serve_requests")
        assert set(re.findall(r"CAP_(\w+)", recorder.messages)) == {missing}


def test_the_profiler_works_with_its_capabilities_in_a_pod_of_its_own(stage, web):
    own = stage.cgroup(f"kubepods.slice/kubepods-pod{'1' * 32}.slice/cri-containerd-{'2' * 64}.scope")
    enter = 'ulimit -l 64 && echo 0 >"$0/cgroup.procs" && exec unshare --cgroup "$@"'
    shells = []
    try:
        for name, container in PROFILER.items():
            variables = {variable["name"]: variable["value"] for variable in container["env"]}
            command = [*stage.node, "sh", "-c", enter, own, *with_only(*capabilities(name)), *container["command"]]
            shells.append(subprocess.Popen([str(word) for word in command],
                                           env={**variables, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}))
        wait_for(lambda: len(list(Path().glob("*.sw/*.swr"))) == len(PROFILER))
        web.order("serve", "serve")
    finally:
        for shell in shells:
            os.kill(innermost(shell.pid, 1), signal.SIGTERM)
            shell.wait(30)
    assert not analyzed(*Path().glob("stacks-*.sw"))["run"]["partial"]
    assert seconds_in({stack: value for (place, stack), value in groups("container,stack").items() if place == WEB},
                      "httpd/main/obey/serve_requests") > 0.2
    listed = stallwatch("capacity", *Path().glob("resources-*.sw"), "--by=process", "--format=json").stdout
    assert UID in [profile.get("pod") for profile in json.loads(listed)["nodes"][0]["profiles"]]


@pytest.mark.long
def test_the_workload_runs_from_a_prefix_that_is_installed_as_in_the_image():
    need("mpirun")
    steps = re.search(r"RUN (make .*?)\n\n", (EXAMPLES / "Containerfile").read_text(), re.S)[1]
    prefix = Path("prefix").absolute()
    run("sh", "-ec", steps.replace("/opt/stallwatch", str(prefix)).replace("BUILD=out", ""), cwd=ROOT)
    container, = yaml.safe_load((EXAMPLES / "record-workload.yaml").read_text())["spec"]["containers"]
    done = run(*container["command"], env={**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"})
    assert done.stdout.startswith("heat: 2 processes") or "\nheat: 2 processes" in done.stdout
