"""`stallwatch host`, and the labels in traces."""
import json
import os
import re
from pathlib import Path

import pytest

from analysis import analyze
from attached import need_root
from harness import BUILD, ROOT, STALLWATCH, refusal, run, stallwatch
from machines import PREFIX, labels_of, write_root
from mpi import MPICH, OPENMPI

CPU = "/sys/devices/system/cpu/"
NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def xeon():
    """Two packages of two cores with two threads each."""
    files = {
        "/proc/cpuinfo": "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
                         "model name\t: Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz\ncpu MHz\t\t: 1000.0\n"
                         "flags\t\t: fpu sse4_2 avx2 avx512f avx512fake\nvmx flags\t: aes\n",
        "/proc/meminfo": "MemTotal:       196500000 kB\nSwapTotal:             0 kB",
        "/proc/sys/kernel/osrelease": "5.14.0-427.el9.x86_64+debug",
        "/sys/kernel/mm/transparent_hugepage/enabled": "always [madvise] never",
        "/sys/fs/cgroup/cgroup.controllers": "cpu memory",
        "/sys/devices/system/node/online": "0-1",
        CPU + "online": "0-7", CPU + "intel_pstate/no_turbo": 1, CPU + "cpu0/cpufreq/scaling_governor": "powersave",
        CPU + "cpu0/cpufreq/scaling_max_freq": 2500000,
        "/sys/class/infiniband/mlx5_0/ports/1/state": "4: ACTIVE",
        "/sys/class/infiniband/mlx5_0/ports/1/rate": "200 Gb/sec (4X HDR)",
        "/sys/class/infiniband/mlx5_0/ports/1/link_layer": "InfiniBand",
        "/sys/class/infiniband/mlx5_1/ports/1/state": "1: DOWN",
        "/sys/class/net/veth1/operstate": "up", "/sys/class/net/veth1/speed": 100000,
    }
    for name, state, speed in ("eno1", "up", 25000), ("eno2", "down", 40000), ("eno3", "up", -1):
        files |= {f"/sys/class/net/{name}/{key}": value for key, value in
                  {"operstate": state, "speed": speed, "mtu": 9000, "device/sriov_totalvfs": 8}.items()}
    for index, (level, size) in enumerate([(1, "32K"), (2, "1024K"), (3, "28160K")]):
        files |= {f"{CPU}cpu0/cache/index{index}/level": level, f"{CPU}cpu0/cache/index{index}/size": size}
    for cpu in range(8):
        files[f"{CPU}cpu{cpu}/topology/thread_siblings_list"] = f"{cpu % 4},{cpu % 4 + 4}"
        files[f"{CPU}cpu{cpu}/topology/core_siblings_list"] = "2-3,6-7" if cpu & 2 else "0-1,4-5"
    return files


def test_each_source_reads_its_files():
    labels = labels_of(stallwatch("host", env=write_root(xeon())).stdout)
    assert labels == {
        "cpu.architecture": os.uname().machine, "cpu.vendor": "GenuineIntel", "cpu.family": "6", "cpu.model_id": "85",
        "cpu.model": "Intel-Xeon-Gold-6248-CPU-2.50GHz", "cpu.sse4_2": "true", "cpu.avx2": "true",
        "cpu.avx512f": "true",
        "power.turbo": "false", "power.governor": "powersave", "power.max_mhz": "2500",
        "topology.packages": "2", "topology.cores": "4", "topology.processors": "8", "topology.smt": "true",
        "topology.numa_nodes": "2", "topology.l2_kib": "1024", "topology.l3_kib": "28160",
        "memory.total_gib": "190", "memory.swap": "false", "memory.page_kib": str(os.sysconf("SC_PAGESIZE") // 1024),
        "memory.transparent_hugepages": "madvise",
        "kernel.release": "5.14.0-427.el9.x86_64-debug", "kernel.version": "5.14", "kernel.cgroup": "v2",
        "network.devices": "2", "network.speed_mbps": "25000", "network.mtu": "9000", "network.sriov": "true",
        "network.rdma": "infiniband", "network.rdma_ports": "1", "network.rdma_gbps": "200",
        "tool.version": stallwatch("--version").stdout.split()[-1],
    }
    manual = (ROOT / "docs" / "host.md").read_text()
    assert [name for name in labels if f"`{name.split('.')[1]}`" not in manual] == []


def test_an_arm_processor_is_known_by_its_part():
    info = "processor\t: 0\nFeatures\t: fp asimd sve\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd40"
    labels = labels_of(stallwatch("host", env=write_root({"/proc/cpuinfo": info})).stdout)
    assert {name: value for name, value in labels.items() if name.startswith("cpu.") and "arch" not in name} == {
        "cpu.vendor": "0x41", "cpu.model": "0xd40", "cpu.family": "8", "cpu.asimd": "true", "cpu.sve": "true"}


@pytest.mark.parametrize("model", [None, "-- a=b, c/d ü --", "x" * 62 + " y", "(R)", "._."])
def test_every_line_is_a_valid_label(model):
    environment = model and write_root({"/proc/cpuinfo": f"model name\t: {model}"})
    lines = stallwatch("host", env=environment).stdout.splitlines()
    assert len(lines) > 3
    assert [line for line in lines if not re.fullmatch(rf"feature\.node\.kubernetes\.io/{NAME}={NAME}", line)] == []


def test_json_and_a_file_have_the_same_labels():
    text = stallwatch("host").stdout
    document = json.loads(stallwatch("host", "--format", "json").stdout)
    assert document["host"] == os.uname().nodename
    assert document["labels"] == {PREFIX + name: value for name, value in labels_of(text).items()}
    assert stallwatch("host", "-o", "features").stdout == ""
    assert os.listdir() == ["features"] and Path("features").read_text() == text


def test_a_dash_is_the_standard_output():
    assert stallwatch("host", "-o", "-").stdout == stallwatch("host").stdout and not Path("-").exists()


def test_bad_usage_is_refused():
    assert "text or json, not 'yaml'" in refusal("host", "--format", "yaml")
    assert "unexpected argument 'node1'" in refusal("host", "node1")
    assert "nowhere/features" in refusal("host", "-o", "nowhere/features")


def test_the_topology_comes_from_hwloc():
    if "hwloc" not in run("ldd", STALLWATCH).stdout:
        pytest.skip("built without hwloc")
    labels = labels_of(stallwatch("host", env={**os.environ, "HWLOC_SYNTHETIC": "pack:3 numa:1 core:5 pu:2"}).stdout)
    assert [labels["topology." + name] for name in ("packages", "numa_nodes", "cores", "processors")] == [
        "3", "3", "15", "30"]


def test_no_mpi_is_linked_and_no_hwloc_is_preloaded():
    assert "libmpi" not in run("ldd", STALLWATCH).stdout
    assert "hwloc" not in run("ldd", BUILD / "lib" / "stallwatch" / "collector.so").stdout


@pytest.mark.parametrize("mpi", [OPENMPI, pytest.param(MPICH, marks=pytest.mark.long)], ids=lambda mpi: mpi.name)
def test_the_benchmark_measures_messages_under_a_launcher(mpi):
    labels = labels_of(run(*mpi.command(3, STALLWATCH, "host", "--benchmark")).stdout)
    assert labels["mpi.path"] == "local"
    bounds = {"mpi.latency_ns": (20, 2e7), "mpi.mb_per_s": (10, 1e6), "benchmark.cpu_mflops": (100, 1e6),
              "benchmark.memory_mb_per_s": (100, 1e6), "benchmark.memory_latency_ns": (10, 1e4)}
    assert [name for name, (least, most) in bounds.items() if not least < int(labels[name]) < most] == []


@pytest.mark.long
def test_each_of_several_hosts_measures_the_way_to_the_next():
    """MPICH can take groups of ranks for hosts."""
    done = run(*MPICH.command(4, STALLWATCH, "host", "--benchmark", "--format", "json"),
               env={**os.environ, "MPIR_CVAR_NUM_CLIQUES": "3"})
    hosts = [json.loads(line)["labels"] for line in done.stdout.splitlines()]
    assert [labels[PREFIX + "mpi.path"] for labels in hosts] == ["network"] * 3
    assert all(int(labels[PREFIX + "mpi.latency_ns"]) > 20 for labels in hosts)


def test_a_trace_has_the_labels_of_each_host_and_the_binding_of_each_rank():
    need_root()
    program, cpu = OPENMPI.build("equal_work.c"), max(os.sched_getaffinity(0))
    elsewhere = ["unshare", "--uts", "sh", "-c", 'hostname nodeb; exec "$@"', "sh", "taskset", "-c", cpu]
    OPENMPI.record(2, program, 1, ":", "-n", 1, *elsewhere, program, 1)
    described = analyze("run.sw").run
    labels = json.loads(stallwatch("host", "--format", "json").stdout)["labels"]
    assert described["host_types"] == [{"hosts": [os.uname().nodename, "nodeb"], "labels": labels}]
    assert described["placement"][2]["cpus"] == str(cpu)
    assert stallwatch("convert", "run.sw", "-").stdout.count("fact labels") in (2, 3)  # 3 after a hand-over
