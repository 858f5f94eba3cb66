"""`stallwatch capacity` on scripted use of resources."""
import json
import random
import subprocess
from pathlib import Path

import pytest

from harness import STALLWATCH, refusal, stallwatch
from machines import MIB, capacity, uid


def usage(path, millicores, mib=100, start=0, every=10, fields=""):
    """One reading for each amount of CPU. `mib` is one amount or as many."""
    memory = mib if isinstance(mib, list) else [mib] * len(millicores)
    return [f"usage cgroup path={path} from={start + i * every}s to={start + (i + 1) * every}s cpu={cpu * every}ms "
            f"memory={size * MIB} {fields if i == 0 else ''}" for i, (cpu, size) in enumerate(zip(millicores, memory))]


def pod(number, qos="burstable/"):
    return f"/kubepods/{qos}pod{uid(number)}"


def trace(*parts, name="node.txt"):
    Path(name).write_text("\n".join(["rank none host=node1", *(line for part in parts for line in part)]) + "\n")
    return name


def manifest(number, name, cpu="2", memory="1Gi", spec=None, phase="Running", **annotations):
    return {"metadata": {"name": name, "namespace": "shop", "uid": uid(number), "annotations": annotations},
            "spec": {"nodeName": "worker-1", "containers": [requests(cpu=cpu, memory=memory)], **(spec or {})},
            "status": {"phase": phase}}


def requests(**amounts):
    return {"resources": {"requests": amounts}}


def pods(*items):
    Path("pods.json").write_text(json.dumps({"kind": "List", "items": items}, indent=2))
    return "--pods", "pods.json"


def patches(*arguments):
    """Millicores and bytes of each."""
    lines = stallwatch("capacity", *arguments, "--format", "patch").stdout.splitlines()
    return [tuple(int(json.loads(line)["metadata"]["annotations"][f"volcano.sh/oversubscription-{resource}"])
                  for resource in ("cpu", "memory")) for line in lines]


def totals(node, resource="cpu_millicores"):
    return [node[resource][key] for key in ("allocated", "evaluated", "oversubscription")]


# In the last 80 s the mean is 500, and the squares of the differences from it average 40,000.
WEB = usage(pod(1), [1900, 200, 400, 400, 400, 500, 500, 700, 900], [900, 20, 40, 40, 40, 50, 50, 90, 70])
CALM = usage(pod(2), [100] * 10 + [600], every=8, start=2)


def test_the_statistics_are_those_of_the_last_period():
    web = capacity(trace(WEB), "--period", 80, *pods(manifest(1, "web")))["profiles"]["shop/web"]
    assert web["cpu_millicores"] == {"mean": 500, "peak": 900, "stddev": 200, "current": 900, "request": 2000,
                                     "evaluated": 900, "suggested_request": 1040}
    assert web["memory_bytes"] == {name: mib * MIB for name, mib in {
        "mean": 50, "peak": 90, "stddev": 20, "current": 70, "request": 1024, "evaluated": 90,
        "suggested_request": 104}.items()}
    assert (web["state"], web["seconds"], web["pod"]) == ("profiled", 80, uid(1))


def test_a_reading_weighs_as_much_as_it_lies_in_the_period():
    readings = usage(pod(1), [1000], every=100) + usage(pod(1), [200], start=100, every=45)
    cpu = capacity(trace(readings), "--period", 60)["profiles"][uid(1)]["cpu_millicores"]
    assert (cpu["mean"], cpu["stddev"]) == (400, round(120000 ** 0.5, 3))


def test_oversubscription_is_the_ratio_of_what_is_allocated_and_unused():
    given = trace(WEB, CALM), "--period", 80, *pods(manifest(1, "web"), manifest(2, "calm", "1", "200Mi"))
    node = capacity(*given, "--ratio", "0.5")  # calm has a mean of 150 and a deviation of 150, and so counts as 450
    assert node["node"] == "worker-1" and totals(node) == [3000, 1350, 825]
    assert totals(node, "memory_bytes") == [1224 * MIB, 190 * MIB, 517 * MIB]
    assert patches(*given, "--ratio", "50%") == [(825, 517 * MIB)]
    assert patches(*given, "--ratio", 1, "--method", "nodeResource") == [(3000 - 900 - 600, (1224 - 70 - 100) * MIB)]
    assert patches(*given) == [(990, int(0.6 * 1034 * MIB))]
    text = stallwatch("capacity", *given).stdout
    assert [line.split() for line in text.splitlines() if "shop/web" in line or line.startswith("  CPU")] == [
        "shop/web 500m 900m 200m 2000m 1040m 50Mi 90Mi 20Mi 1024Mi 104Mi".split(), "CPU 3000m 1350m 990m".split()]
    assert "| shop/web | 500m |" in stallwatch("capacity", *given, "--format", "markdown").stdout


def test_nothing_is_lent_when_use_exceeds_the_requests():
    assert patches(trace(WEB), "--period", 80, *pods(manifest(1, "web", "100m", "1Mi"))) == [(0, 0)]


def test_only_pods_that_are_there_count_and_a_new_one_at_its_request():
    readings = [usage(pod(number), [100] * count, start=start)
                for number, count, start in [(1, 9, 0), (2, 7, 20), (3, 5, 0), (4, 9, 0)]]
    listed = pods(manifest(1, "old"), manifest(2, "new", "3"), manifest(3, "gone"),
                  manifest(4, "offline", **{"volcano.sh/qos-level": "-1"}), manifest(5, "unseen", "7"),
                  manifest(6, "done", phase="Succeeded"), manifest(7, "elsewhere", spec={"nodeName": "worker-2"}))
    node = capacity(trace(*readings), "--period", 80, *listed)
    assert {name: profile["state"] for name, profile in node["profiles"].items()} == {
        "shop/old": "profiled", **{f"shop/{state}": state for state in ("new", "gone", "offline", "unseen")}}
    assert totals(node)[:2] == [12000, 10100]
    assert totals(capacity("node.txt", "--period", 80, *listed, "--method", "nodeResource"))[:2] == [12000, 7200]


def bursts(periods):
    """Three pods that each jump to ten times their usual use in a fifth of the readings."""
    chance = random.Random(1)
    return trace(*[usage(pod(number), [chance.choice([150] * 4 + [1500]) for _ in range(periods * 360)],
                         fields="cpu_request=2000") for number in range(3)])


def test_under_bursts_pod_profile_stays_steady_where_node_resource_swings():
    stallwatch("convert", bursts(12), "run.sw")
    given = "run.sw", "--period", 3600, "--follow", "--ratio", 1
    steady = [cpu for cpu, _ in patches(*given)]
    swinging = [cpu for cpu, _ in patches(*given, "--method", "nodeResource")]
    assert len(steady) == len(swinging) == 12
    assert min(steady) >= 6000 - 3 * 1500
    assert max(swinging) - min(swinging) > 5 * (max(steady) - min(steady))


def test_follow_prints_a_patch_as_each_period_is_recorded():
    readings = usage(pod(1), [100] * 6 + [300] * 6 + [500] * 6, fields="cpu_request=1000")
    stallwatch("convert", trace(readings), "whole.sw")
    [whole] = [path.read_bytes() for path in Path("whole.sw").glob("*.swp")]
    Path("run.sw").mkdir()
    command = [STALLWATCH, "capacity", "run.sw", "--period", "60", "--ratio", "1", "--follow", "--format", "patch"]
    with subprocess.Popen(["timeout", "60", *command], stdout=subprocess.PIPE, text=True) as follower:
        with open("run.sw/node.swr", "wb", buffering=0) as file:
            half = len(whole) // 2
            for piece, expected in (whole[:half], 900), (whole[half:-300], 700), (whole[-300:], 500):
                file.write(piece)
                assert f'-cpu":"{expected}"' in follower.stdout.readline()
        assert follower.stdout.read() == "" and follower.wait() == 0


def test_damage_costs_only_the_readings_that_it_hit():
    stallwatch("convert", trace(usage(pod(1), [100] * 9)), "run.sw")
    [path] = Path("run.sw").glob("*.swp")
    whole = path.read_bytes()
    path.write_bytes(whole[:len(whole) // 2] + whole[len(whole) // 2 + 10:])
    done = stallwatch("capacity", "run.sw", "--format", "json")
    assert "run.sw is damaged" in done.stderr
    assert json.loads(done.stdout)["nodes"][0]["profiles"][0]["seconds"] in (70, 80)


def test_a_recording_that_was_started_again_goes_on_from_the_first():
    parts = trace(usage(pod(1), [100] * 5), name="a.txt"), trace(usage(pod(1), [300] * 4, start=60), name="b.txt")
    profile = capacity(*parts, "--period", "1.5min")["profiles"][uid(1)]
    assert (profile["state"], profile["seconds"], profile["cpu_millicores"]["mean"]) == ("profiled", 80, 200)


def test_without_a_list_requests_come_from_the_cgroup():
    settings = f"cpu_request=400 cpu_limit=1000 memory_limit={500 * MIB}"
    node = capacity(trace(usage(pod(1), [100] * 6, fields=settings), usage(pod(2, ""), [100] * 6, fields=settings)),
                    "--period", 60)
    assert totals(node)[0] == 1400 and totals(node, "memory_bytes")[0] == 500 * MIB


def test_a_pod_counts_once_with_or_without_its_own_cgroup():
    containers = [usage(f"{pod(1)}/{letter * 64}", [100] * 6) for letter in "ab"]
    for own, expected in ([], 200), (usage(pod(1), [250] * 6) + usage("/kubepods", [900] * 6), 250):
        assert totals(capacity(trace(own, *containers), "--period", 60))[1] == expected
    assert len(capacity("node.txt", "--by", "cgroup")["profiles"]) == 4


@pytest.mark.parametrize("spec, cpu, memory", [
    ({"containers": [requests(cpu="250m", memory="1.5Gi"), requests(cpu=0.1, memory="129e6"), {}]},
     350, 1.5 * 2**30 + 129e6),
    ({"containers": [requests(cpu="1500u", memory="1M")], "overhead": {"cpu": "1.1", "memory": "2k"}}, 1102, 1002000),
    ({"initContainers": [requests(cpu="5", memory="1Ki")]}, 5000, 2**30),
    ({"initContainers": [{**requests(cpu="1", memory="1Gi"), "restartPolicy": "Always"}, requests(cpu="4")]},
     5000, 2**31),
    (requests(cpu="8"), 8000, 2**30),
])
def test_requests_are_added_as_the_scheduler_does(spec, cpu, memory):
    node = capacity(trace(WEB), *pods(manifest(1, "web", spec=spec)))
    assert (totals(node)[0], totals(node, "memory_bytes")[0]) == (cpu, memory)


def test_a_static_pod_a_single_pod_and_the_standard_input_are_understood():
    text = "\ufeff" + json.dumps(manifest(9, "etcd", **{"kubernetes.io/config.mirror": uid(1)}))
    assert list(capacity(trace(WEB), "--pods", "-", input=text)["profiles"]) == ["shop/etcd"]


@pytest.mark.parametrize("content, message", [
    (b"", "pods.json: is empty"), (b"NAME READY\nweb 1/1\n", "pods.json:1: "), (b"{}", "has no list of items"),
    ("{}".encode("utf-16"), "UTF-8"),
    (b'{"items": [{"metadata": {"uid": "1"}, "spec": {}}]}', "item 1 has no spec.containers"),
    *[(json.dumps(manifest(1, "web", cpu)).encode(), f'pod shop/web requests "{cpu}" of cpu')
      for cpu in ("two", "-1", "1 Gi", "0x10", "nan", "1,5", "1e400", "")],
])
def test_a_bad_list_of_pods_is_refused(content, message):
    Path("pods.json").write_bytes(content)
    assert message in refusal("capacity", trace(WEB), "--pods", "pods.json")


@pytest.mark.parametrize("option, value", [
    ("--period", 59), ("--period", 2592001), ("--period", "60.5"), ("--period", "50%"), ("--period", "nan"),
    ("--ratio", 60),
    ("--ratio", "-1"), ("--ratio", ""), ("--method", "peak"), ("--by", ""),
    ("--format", "yaml"), ("--host", "node2")])
def test_a_bad_option_is_refused(option, value):
    assert f"'{value}'" in refusal("capacity", trace(WEB), option, value)


def test_a_patch_is_for_one_host():
    two = trace(WEB, ["rank none instance=1 host=node2"], usage(pod(2), [100] * 6, fields="cpu_request=1100"))
    assert "--host" in refusal("capacity", two, "--format", "patch")
    assert patches(two, "--host", "node2", "--period", 60)[0][0] == 600
    assert len(json.loads(stallwatch("capacity", two, "--period", 2592000, "--format", "json").stdout)["nodes"]) == 2


@pytest.mark.parametrize("line, message", [
    ("0..1 work", "has no readings of resource use"), ("usage disk from=0 to=1", "node.txt:2: usage is of a host"),
    ("usage cgroup from=0 to=1", "needs path="), ("usage host from=1 to=1", "later than"),
    ("usage host to=1", "from=")])
def test_a_trace_without_good_readings_is_refused(line, message):
    assert message in refusal("capacity", trace([line]))
