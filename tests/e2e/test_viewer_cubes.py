"""The viewer on cubes whose values are known, on other tools' cubes, and on extreme ones."""
import random
from pathlib import Path

import pytest

from browser import opened, served, single_file
from cubefiles import anchor, archive, metric, report, scripted, series, values
from harness import SHARED, stallwatch
from viewed import TALL, choose, column, each_form, near, number, press, row, rows, selected, shown, toggle, viewing

Keys = pytest.importorskip("selenium.webdriver").Keys


def known_cube(path="in.cubex", scale=1):
    """A(B(D(F)), C(E)) on three ranks. Time is 100 s in all; `part` is 20 s of it, 15 s of that in and below B."""
    time = {0: [1, 2, 3], 1: [4, 5, 6], 2: [7, 8, 9], 3: [0, 0, 10], 4: [5, 5, 5], 5: [20, 10, 0]}
    part = {1: [1, 2, 3], 2: [2, 2, 5], 5: [5, 0, 0]}
    metrics = metric(0, "time", inner=metric(1, "part")) + metric(2, "least", "MINDOUBLE")
    return archive({"anchor.xml": anchor(metrics, ranks=(0, 1, 2)), **series(1, part),
                    **series(2, {1: [4, 2, 0], 2: [3, 5, 7]}),
                    **series(0, {node: [scale * value for value in each] for node, each in time.items()})}, path)


def mode(page, pane, name):
    page.choose(f"#{pane}-pane [aria-label=Values]", name)
    return column(page, pane)


def test_each_value_mode_has_its_reference():
    with viewing(known_cube(), "--baseline", known_cube("other.cubex", 2),
                 at="trees?run=this&metric=part&call=1") as page:
        assert shown(page, "call") == {"A": 0, "B": 15, "C": 5} and column(page, "system") == [3, 4, 8]
        assert mode(page, "metric", "own-root")[:2] == [80, 20]
        assert mode(page, "metric", "external")[:2] == [40, 10]
        for name, reference in {"own-root": 20, "metric-root": 100, "metric-selection": 20, "external": 200}.items():
            assert mode(page, "call", name) == near([0, 1500 / reference, 500 / reference])
        references = {"own-root": 15, "metric-root": 100, "metric-selection": 20, "call-root": 20, "call-selection": 15,
                      "peer": 8, "external": 200}
        for name, reference in references.items():
            assert mode(page, "system", name) == near([100 * value / reference for value in (3, 4, 8)])
        assert mode(page, "system", "peer-distribution") == [0, 20, 100]
        page.go("trees?run=this&metric=part&order=system&system=3&call=1")
        assert mode(page, "call", "system-root") == [0, 40] and mode(page, "call", "system-selection") == [0, 100]


def test_a_share_of_zero_is_undefined_unless_it_is_zero_too():
    cube = archive({"anchor.xml": anchor(metric(0, "change"), ranks=(0, 1, 2)), **series(0, {0: [2, -2, 0]})})
    with viewing(cube, at="trees?system.mode=own-root") as page:
        assert [each.text for each in rows(page, "system")] == ["", "-", "-", "0.0 %"]


@each_form
def test_a_minimum_is_not_summed(form):
    with viewing(known_cube(), form=form, at="trees?metric=least&call=1") as page:
        assert shown(page, "metric")["least"] == shown(page, "call")["B"] == 2
        assert column(page, "system") == [3, 2, 7]
        page.tab("flame")
        assert "does not add up" in page.text(".flame-panel .notice")


def test_recursion_counts_once_by_function_and_by_line():
    cube = scripted("in.cube", "0 enter main|0..1ms main@a.c:3/f@a.c:8/x|1ms..3ms main@a.c:3/f@a.c:9/f@a.c:8/x|"
                    "3ms..7ms main@a.c:3/f@a.c:9/f@a.c:9/f@a.c:10/g|7ms..15ms x|15ms leave")
    with viewing(cube, at="trees?shape=flat") as page:
        assert [shown(page, "call")[name] for name in "fxg"] == near([0.007, 0.011, 0.004])
        toggle(page, "call", "f")
        assert {each.name: each.value for each in rows(page, "call")
                if each.level == 2} == near({"g": 0.004, "x": 0.003})
        page.go("source?file=a.c&line=9")
        assert page.text(".current .calls") == "6.00 ms" and "not found" in page.text("#source-text .warning")


@each_form
def test_a_baseline_gives_the_values_of_cube_diff_in_signed_colours(form):
    new = scripted("new.cube", "0 enter main|0..5ms slower|5ms..6ms faster|6ms..8ms added|8ms leave",
                   "0 enter main|0..1ms slower|1ms leave")
    old = scripted("old.cube", "0 enter main|0..1ms removed|1ms..5ms faster|5ms..7ms slower|7ms leave")
    stallwatch("cube", "diff", new, old, "-o", "diff.cube")
    with viewing(new, "--baseline", old, form=form) as page:
        assert "2.00 ms more" in page.text("#difference .text")
        page.click("#better a", "faster")
        assert selected(page, "call") == ["faster"]
        expected = values("diff.cube", "time", key=("region",))
        assert len(expected) == 4 and {name: shown(page, "call")[name] for name in expected} == near(expected)
        assert (row(page, "call", "slower").text, row(page, "call", "faster").text) == ("+4.00 ms", "−3.00 ms")
        for name, is_warm in (("slower", True), ("faster", False)):
            red, _, blue = map(int, row(page, "call", name).colour[4:-1].split(","))
            assert (red > blue) == is_warm
        page.click("#page-trees button", "Baseline")
        assert shown(page, "call")["removed"] == near(0.001) and "added" not in shown(page, "call")
    with viewing("diff.cube", at="trees") as page:
        assert row(page, "call", "faster").text == "−3.00 ms" and "less" in page.text("#call-pane .legend")


def test_pods_and_containers_are_levels_and_groups():
    ranks = [f'fact pod_name value="{pod}"|fact container_name value="{container}"|0..{ms}ms work'
             for pod, container, ms in (("web", "app", 1), ("db", "store", 2), ("web", "app", 4), ("web", "proxy", 8))]
    with viewing(scripted("in.cube", *ranks), at="trees") as page:
        assert [(each.level, each.name) for each in rows(page, "system")] == [
            (1, "host"), (2, "web"), (3, "app"), (4, "rank 0"), (4, "rank 2"), (3, "proxy"), (4, "rank 3"),
            (2, "db"), (3, "store"), (4, "rank 1")]
        toggle(page, "system", "web")
        assert shown(page, "system")["web"] == near(0.013)
        page.go("groups?group.open=-")
        assert shown(page, "groups") == near({"proxy": 0.008, "app": 0.005, "store": 0.002})
        choose(page, "groups", "app")
        press(page, "#groups-pane .tree", Keys.ENTER, Keys.ENTER)
        assert [(each.name, each.text) for each in rows(page, "groups")][2:5] == [
            ("rank 2", "4.00 ms"), ("work", "4.00 ms"), ("rank 0", "1.00 ms")]


def test_several_runs_get_box_plots_by_label():
    cubes = [scripted(f"{ms}.cube", f"0..{ms}ms work", head=f'fact labels value="example.org/cpu={cpu}"')
             for cpu, ms in (("old", 30), ("old", 34), ("old", 50), ("new", 10), ("new", 12))]
    with viewing(*cubes, at="runs") as page:
        medians = dict(zip(page.texts(".spread .label-value"), page.texts(".spread b")))
        assert medians == {"old": "34.0 ms", "new": "11.0 ms"} and len(page.all(".spread circle")) == 5
        assert page.texts("#run-list td:first-child") == cubes


def test_the_overview_says_that_a_run_is_partial():
    with viewing(scripted("in.cube", "0..1ms work", None, "0..1ms work|1ms lost count=7")) as page:
        assert "partial: 1 rank missing, 7 lost events" in page.text(".alert")


def test_hostile_names_stay_text_and_distinct():
    names = {r'\"q\" <b>&amp;, x': '"q" <b>&amp;, x', r"a\nb": r"a\x0ab", r"a\x01b": r"a\x01b",
             r"a\\x01b": r"a\x5cx01b",
             r"bad\xff": r"bad\xff", r"bad\xfe": r"bad\xfe", "=1+1": "=1+1", "<!--<script>": "<!--<script>",
             "</script><img src=x onerror=alert(1)>": "</script><img src=x onerror=alert(1)>",
             "n" * 65536 + "1": "n" * 149 + "…" + "n" * 49 + "1", "n" * 65536 + "2": "n" * 149 + "…" + "n" * 49 + "2"}
    markup = '"</script><img src=x>"'
    calls = "|".join(f'{i}ms..{i + 1}ms "{name}"' for i, name in enumerate(names))
    cube = scripted("<img src=x>.cube", f"rank 0 host={markup} program={markup}|0 enter main|{calls}|"
                    f"20ms..21ms {markup}@{markup}:3/MPI_Send: send to=1|21ms leave",
                    f"0..21ms {markup}@{markup}:4/MPI_Recv: recv from=0")
    with viewing(cube, at="trees?metric=comp&call=2") as page:
        assert {each.name for each in rows(page, "call")} >= set(names.values())
        assert markup[1:-1] in [each.name for each in rows(page, "system")]
        for fragment in ("overview", "source", "flame", "groups?by=stack,host"):
            page.go(fragment)
            assert not page.all(".failure, .notice.error")
        page.go("overview")
        assert page.text("h1") == markup[1:-1]
        page.click(".finding a.where", "Trees")
        assert selected(page, "call") == ["MPI_Recv"]
        assert page.js("return document.querySelectorAll('img, main script').length") == 0


def test_a_call_tree_100000_deep_can_be_walked():
    depth = 100000
    tree = "".join(f'<cnode id="{i}" calleeId="{i % 2}">' for i in range(depth)) + "</cnode>" * depth
    cube = archive({"anchor.xml": anchor(metric(0, "time"), tree, "AB"), **series(0, {0: [1, 1], depth - 1: [3, 4]})})
    with viewing(cube, at="trees", size=(1440, 900)) as page:
        deepest = next(each for each in rows(page, "call") if each.is_selected)
        assert (deepest.level, deepest.value,
                deepest.element.find_element("css selector", ".name").is_displayed()) == (depth, 7, True)
        press(page, "#call-pane .tree", Keys.HOME, Keys.LEFT)
        assert shown(page, "call") == {"A": 9} and len(page.driver.current_url) < 300
        page.go("trees?shape=flat")
        assert shown(page, "call") == {"A": 9, "B": 7}
        page.go("flame")
        assert "7.00 s itself" in page.text("#flame-details")
        page.go("groups?by=stack")
        assert [each.value for each in rows(page, "groups")] == [7, 2]


def wide_cube(paths, ranks):
    """A root with its first callee, which calls all others. Each has less time than the one before."""
    generator = random.Random(1)
    time = {i: [generator.uniform(1, 2) / (i + 1) for _ in range(ranks)] for i in range(paths)}
    tree = '<cnode id="0" calleeId="0"><cnode id="1" calleeId="1">' + "".join(f'<cnode id="{i}" calleeId="{i}"></cnode>'
                                                                              for i in range(2, paths)) + "</cnode>" * 2
    return archive({"anchor.xml": anchor(metric(0, "time"), tree, [f"f{i}" for i in range(paths)], range(ranks)),
                    **series(0, time)}), time


def test_a_full_file_leaves_out_the_smallest_values_and_says_so():
    cube, time = wide_cube(400, 512)
    done = stallwatch("view", cube, "-o", "small.html", "--max-size", "0.5MB")
    assert 400000 < Path("small.html").stat().st_size <= 500000 and "no room for the values by thread" in done.stderr
    with opened("small.html") as page:
        assert "no room for the values by thread" in page.text("#left-out")
        for call, nodes in ((2, [2]), (1, range(1, 400))):
            page.go(f"trees?call={call}")
            assert "Inexact" not in page.text("#system-pane")
            assert [each.value for each in rows(page, "system")[1:6]] == near([sum(time[i][rank] for i in nodes)
                                                                               for rank in range(5)])
        page.go("trees?call=399")
        assert row(page, "call", "f399").value == near(sum(time[399]))
        assert number(page.text("#system-pane .warning").split(" of ")[-1][:-1]) == pytest.approx(sum(time[399]),
                                                                                                  rel=0.005)


def test_the_server_sums_any_subtree_and_its_loss_is_told():
    cube, time = wide_cube(400, 16)
    with served(cube) as url, opened(url, "trees?call=1", TALL, expected_errors=["/api/values"]) as page:
        assert [each.value for each in rows(page, "system")[1:]] == near([sum(time[i][rank] for i in range(1, 400))
                                                                          for rank in range(16)])
        page.driver.set_network_conditions(offline=True, latency=0, throughput=0)
        try:
            page.go("trees?call=2")
            assert "does not answer" in page.text(".notice.error")
        finally:
            page.driver.delete_network_conditions()
        page.go("trees?call=3")
        assert not page.all(".notice.error") and rows(page, "system")[1].value == near(time[3][0])


@pytest.mark.parametrize("name, time",
                         [("kripke.cubex", "time"), ("scalasca-hybrid.cubex", "time"), ("ctest-pomp.cube", "0Time")])
def test_other_tools_cubes_open_in_every_view(name, time):
    cube = SHARED / "samples" / "cube" / name
    if not cube.exists():
        pytest.skip(f"{cube} is absent")
    with opened(single_file(cube)) as page:
        for tab in ("trees", "source", "flame", "groups"):
            page.tab(tab)
            assert not page.all(".failure, .notice.error")
        page.go("trees?call=*")
        total = sum(values(cube, time, key=("rank",)).values())
        assert next(each for each in rows(page, "metric") if each.is_selected).value == pytest.approx(total, rel=1e-5)


def test_the_overview_begins_with_the_deadlock_of_a_killed_job():
    cube = scripted("in.cube", *[f"rank {rank} partial=yes|0 enter main|1s enter solve@a.c:{5 + rank}/MPI_Recv "
                                 f"from={1 - rank} tag=0|9s sample main period=1" for rank in (0, 1)])
    hang = report(cube)["hang"]
    with viewing(cube) as page:
        assert hang["deadlock"] and page.text("#hang b") == hang["headline"] and page.texts("#hang li") == hang["lines"]
        page.click("#hang a", "a.c:6")
        assert page.text("#source-text h2") == "a.c:6"


def test_the_overview_lists_what_the_report_says_of_the_machine():
    cube = scripted("in.cube", *[f"rank {rank} host=n{rank}|fact labels value=example.org/cpu={cpu}|0..{ms}ms solve|"
                                 f"{ms}ms..150ms MPI_Barrier: collective op=barrier"
                                 for rank, (cpu, ms) in enumerate([("new", 100)] * 3 + [("old", 150)] * 3)])
    titles = [fact["title"] for fact in report(cube)["machine"]]
    with viewing(cube) as page:
        assert titles and page.texts("#machine b") == titles
        assert page.texts("#hosts summary") == ["3 hosts: n0, n1, n2", "3 hosts: n3, n4, n5"]


def test_a_cube_without_values_says_so_in_every_view():
    with viewing(archive({"anchor.xml": anchor(metric(0, "time"))})) as page:
        for tab in ("trees", "source", "flame", "groups"):
            page.tab(tab)
            assert page.all(".notice.empty") and not page.all(".failure, .notice.error")


def test_a_file_without_room_for_the_trees_keeps_the_overview():
    generator = random.Random(1)
    names = [generator.randbytes(100000).hex() for _ in range(6)]
    cube = archive({"anchor.xml": anchor(metric(0, "visits", unit="occ"), names=names), **series(0, {0: [1, 2]})})
    with viewing(cube, "--max-size", "0.5MB") as page:
        assert page.texts("nav a") == ["Overview"] and "no room for the trees" in page.text("#left-out")
    assert Path("report.html").stat().st_size <= 500000


def test_the_panes_can_be_resized():
    with viewing(known_cube(), at="trees?order=system") as page:
        before = page.find("#system-pane").size["width"]
        page.actions().move_to_element_with_offset(page.find(".splitter.right"), 0, -200).perform()
        page.actions().click_and_hold().move_by_offset(100, 0).release().perform()
        page.settle()
        assert page.find("#system-pane").size["width"] == pytest.approx(before + 100, abs=15)


@each_form
def test_some_ranks_of_many_have_their_values_their_cells_and_few_elements(form):
    cube, time = wide_cube(5, 1024)
    with viewing(cube, form=form, at="trees?order=system&system=3,1000&call=4") as page:
        assert row(page, "call", "f4").value == near(time[4][2] + time[4][999])
        page.go("trees?call=4")
        assert len(page.all(".box-plot *")) < 20
        lightness = page.js("""const canvas = document.querySelector('.heat-map canvas');
            const columns = Number(document.querySelector('#system-detail input').value);
            return arguments[0].map(i => canvas.getContext('2d').getImageData(
                (i % columns + 0.5) * canvas.width / columns,
                (Math.floor(i / columns) + 0.5) * canvas.height * columns / 1024, 1, 1).data[1])""",
                            sorted(range(1024), key=time[4].__getitem__)[::100])
        assert lightness == sorted(set(lightness), reverse=True)


def test_a_million_seconds_keep_their_unit_in_sight():
    cube = archive({"anchor.xml": anchor(metric(0, "time")), **series(0, {0: [36e6, 0]})})
    with viewing(cube, at="trees") as page:
        assert row(page, "metric", "time").text == "10,000 h"


def test_the_source_tab_says_when_its_file_is_not_the_selected_one():
    cube = scripted("in.cube", "0 enter main|0..1ms main@a.c:3/x|1ms..9ms unknown|9ms leave")
    with viewing(cube, at="source") as page:
        assert "No line is known for unknown" in page.text("#source-text .warning")
