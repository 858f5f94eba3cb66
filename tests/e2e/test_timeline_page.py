"""The timeline in Chromium."""
import contextlib
from urllib.parse import parse_qsl

import pytest

from analysis import analyze, generate, write_script
from browser import opened, served, single_file
from executions import ODD_NAMES, write_odd_names
from mpi import OPENMPI
from pictures import dumped, listed

GUTTER, RIGHT_MARGIN, AXIS = 84, 10, 22
CHAIN = ("0 enter main | 0..40ms solve | 40ms..41ms MPI_Send: send to=1 tag=5 bytes=8 | 50ms counter rss value=2000"
         "| 100ms leave",
         "0 enter main | 10ms..42ms halo@a.c:7/MPI_Recv: recv from=0 tag=5 bytes=8 | 42ms..70ms solve"
         "| 70ms..71ms halo@a.c:9/MPI_Send: send to=2 | 90ms leave",
         "0 enter main | 5ms..72ms MPI_Recv: recv from=1 | 110ms leave")


def in_file(trace):
    return contextlib.nullcontext(single_file(trace))


both_ways = pytest.mark.parametrize("view", [served, in_file])


def chain():
    return write_script(*CHAIN, head="counter rss unit=bytes gauge=yes")


def state(page):
    """As the tab's own link has it, since the URL follows only after a pause."""
    link = page.find("nav a[data-page=timeline]").get_attribute("href")
    return dict(parse_qsl(link.partition("#timeline?")[2]))


def point(page, share, down=20):
    """Moves to a share of the window's width, in the first lane."""
    left, top, width = (page.find(".chart").rect[key] for key in ("x", "y", "width"))
    actions = page.actions()
    x = left + GUTTER + share * (width - GUTTER - RIGHT_MARGIN)
    actions.w3c_actions.pointer_action.move_to_location(round(x), round(top + AXIS + down))
    return actions


def pixels(page, share, down):
    """The colours of eight pixels in a row."""
    return {tuple(pixel) for pixel in page.js(f"""const chart = document.querySelector('.chart');
        const x = {GUTTER} + arguments[0] * (chart.width - {GUTTER + RIGHT_MARGIN});
        const bytes = [...chart.getContext('2d').getImageData(x, {AXIS} + arguments[1], 8, 1).data];
        return [0, 1, 2, 3, 4, 5, 6, 7].map(i => bytes.slice(4 * i, 4 * i + 3))""", share, down)}


def field(page, name):
    return page.text(f".details [data-field='{name}']")


def milliseconds(text):
    number, unit = text.split()
    return float(number) * {"s": 1e3, "ms": 1, "µs": 1e-3, "ns": 1e-6}[unit]


@both_ways
def test_a_wait_is_marked_and_leads_to_its_cause_and_on_to_the_first(view):
    with view(chain()) as address, opened(address, "timeline?ranks=2&messages=off") as page:
        assert (213, 94, 0) in pixels(page, 0.3, 40) and len(pixels(page, 0.3, 40)) == 2  # hatched
        assert len(pixels(page, 0.8, 40)) == 1
        point(page, 0.3).perform()
        assert page.texts(".tooltip div")[:2] == ["Late sender", "MPI_Recv, 67.0 ms"]
        point(page, 0.3).click().perform()
        page.find(".details h2", "Late sender")
        assert [field(page, name) for name in ("Length", "From", "On")] == ["65.0 ms", "5.00 ms", "rank 2"]
        assert field(page, "Cause") == "rank 1MPI_Sendhalo, a.c:9"

        page.click(".details .cause")
        assert (page.text(".details h2"), field(page, "On"), field(page, "From")) == ("MPI_Send", "rank 1", "70.000 ms")
        assert "locations" not in state(page)
        page.click(".details .earlier")
        assert (field(page, "Length"), field(page, "Cause")) == ("30.0 ms", "rank 0MPI_Send")
        page.driver.back()
        page.find(".details h2", "MPI_Send")


@pytest.mark.parametrize("view", [served, pytest.param(in_file, marks=pytest.mark.long)])
def test_nested_regions_messages_the_critical_path_and_counters_are_drawn(view):
    with view(chain()) as address, opened(address, "timeline?ranks=0") as page:
        for down, name, length in [(105, "main", "100 ms"), (125, "solve", "40.0 ms")]:
            point(page, 0.2, down).click().perform()
            page.find(".details h2", name)
            assert field(page, "Length") == length
        page.go("timeline?ranks=0")
        ink = {(26, 32, 42)}
        assert pixels(page, 0.2, 93) == ink != pixels(page, 0.6, 93)  # the path leaves rank 0 at 40 of 110 ms
        page.click("[data-toggle=critical]")
        assert pixels(page, 0.2, 93) != ink

        assert page.text(".key .messages") == "1 message"
        point(page, 40 / 110, 48).perform()
        assert page.texts(".tooltip div")[:2] == ["Message of 8 B, tag 5", "rank 0 → rank 1"]
        page.choose("select[aria-label=Counter]", "rss")
        assert page.text(".key .scale") == "rss: 0 B to 2.00 kB"
        point(page, 0.7).perform()
        assert "rss: 2.00 kB" in page.texts(".tooltip div")


@both_ways
def test_a_search_steps_through_regions_callers_and_waits(view):
    with view(chain()) as address, opened(address, "timeline?find=SOLVE") as page:
        assert (page.text(".details h2"), field(page, "On")) == ("solve", "rank 0")
        page.click("[aria-label='Next match']")
        assert (field(page, "On"), field(page, "Length")) == ("rank 1", "28.0 ms")
        page.click("[aria-label='Next match']")
        assert page.text(".outcome").startswith("No later match")
        for text, found in [("halo", "MPI_Recv"), ("late send", "Late sender")]:
            page.go("timeline")
            page.find(".find").send_keys(text + "\n")
            page.find(".details h2", found)
        page.find(".find").send_keys("x")
        assert page.text(".outcome") == "No such name"


def test_the_wheel_drags_and_keys_move_the_window_and_a_url_restores_it():
    from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
    from selenium.webdriver.common.keys import Keys

    def window():
        page.settle()
        return pytest.approx([int(state(page).get(key, default)) / 1e6
                              for key, default in (("from", 0), ("to", 110e6))], abs=0.5)

    with served(chain()) as url, opened(url, "timeline") as page:
        chart = page.find(".chart")
        page.actions().scroll_from_origin(ScrollOrigin.from_element(chart, (GUTTER - RIGHT_MARGIN) // 2), 0,
                                          -200).perform()
        page.until(lambda: "from" in state(page))
        assert window() == [27.5, 82.5]
        point(page, 0.5).click_and_hold().move_by_offset(round((chart.size["width"] - GUTTER - RIGHT_MARGIN) / 5),
                                                         0).release().perform()
        assert window() == [16.5, 71.5]
        chart.send_keys(Keys.ARROW_RIGHT, "+", "]", Keys.ARROW_DOWN)
        assert window() == [44, 71.5] and state(page)["locations"] == "2"
        assert page.text(".key .extent") == "27.5 ms × 1 location"
        moved = page.until(lambda: "locations=2" in (fragment := page.js("return location.hash")) and fragment)
        chart.send_keys(Keys.HOME)
        assert window() == [0, 110] and state(page) == {}
        page.actions().key_down(Keys.SHIFT).perform()
        point(page, 0.2).click_and_hold().move_by_offset(round((chart.size["width"] - GUTTER - RIGHT_MARGIN) / 5),
                                                         0).release().perform()
        page.actions().key_up(Keys.SHIFT).perform()
        assert window() == [22, 44]
        page.go(moved[1:])
        assert page.text(".key .extent") == "27.5 ms × 1 location"
        page.go("timeline?from=x&to=-1&locations=9&wait=7,0,1,1,0,0,0&visit=0,0,1,99&counter=none")
        assert page.text(".key .extent") == "110 ms × 3 locations" and page.text(".details h2") == "Nothing is selected"


def test_a_real_run_shows_the_waits_of_its_cube_and_the_messages_of_its_events():
    OPENMPI.record(2, OPENMPI.build("delays.c", "-O0"), "pair")
    worst = analyze("run.sw").report["waits"]["mpi_latesender"]["worst"][0]
    waited_ms = dumped("out.cube", "mpi_latesender")["mpi_latesender"][1, 0] / 1e6
    [send] = listed("run.sw", "--kind", "enter", "--region", "late_sender", "--rank", 0, "--min-duration", "0ns")[-1:]
    with served("run.sw") as url, opened(url, "timeline") as page:
        assert page.text(".key .messages") == f"{len(listed('run.sw', '--messages'))} messages"
        rows = zip(*(page.texts(f".longest button .{part}") for part in ("pattern", "muted", "length")))
        shown_ms = sum(milliseconds(length)
                       for name, place, length in rows if (name, place) == ("Late sender", "rank 1"))
        assert shown_ms == pytest.approx(waited_ms, rel=0.01)
        page.tab("overview")
        page.click("#page-overview a[href*='worst=mpi_latesender']")
        assert milliseconds(field(page, "Length")) == pytest.approx(1e3 * worst["seconds"], rel=0.005)
        assert field(page, "In").startswith("MPI_Recvlate_sender, delays.c:")
        page.click(".details .cause")
        assert state(page)["visit"].split(",")[:3] == ["0", str(send["time_ns"]),
                                                       str(send["time_ns"] + send["duration_ns"])]
        assert page.text(".details h2") == send["region"] == "MPI_Send"


def test_a_single_file_of_many_ranks_has_an_overview_and_the_worst_instances_within_its_size():
    trace = generate("run.sw", "halo", 256, 30)
    worst = analyze(trace).report["waits"]["mpi_latesender"]["worst"][0]
    report = single_file(trace, "--max-size", "1MB")
    assert report.stat().st_size <= 1e6
    with opened(report, "timeline") as page:
        assert page.text(".key .extent").endswith("256 locations") and not page.all(".coarse")
        assert len(set().union(*(pixels(page, share / 50, 100) for share in range(49)))) > 5
        page.go("timeline?worst=mpi_latesender")
        assert (field(page, "On"), field(page, "In")) == (f"rank {worst['rank']}", "MPI_Waitallmain, main.c:13")
        assert field(page, "Cause").startswith(f"rank {worst['cause_rank']}MPI_Isend")
        assert page.text(".key .messages").endswith(" messages") and "Zoom" not in page.text(".key .messages")
        assert not page.all(".coarse")
        page.go("timeline?from=1000&to=2000")
        assert "only a summary" in page.text(".coarse")


def test_odd_names_stay_text():
    with opened(single_file(write_odd_names()), "timeline") as page:
        scripts = page.js("return document.scripts.length")
        names = []
        for index in range(len(ODD_NAMES)):
            point(page, (10 * index + 2.5) / (10 * len(ODD_NAMES) - 5)).click().perform()
            page.until(lambda: state(page).get("visit", "").startswith(f"0,{10 * index},"))
            page.settle()
            names.append(page.text(".details h2"))
        assert names[:3] == ['say "hi"', "a<b&c", "a,b"] and names[8:10] == ["</script>", "=1+1"]
        assert len(set(names)) == len(ODD_NAMES) and page.js("return document.scripts.length") == scripts


def test_the_page_says_when_its_server_is_gone():
    with contextlib.ExitStack() as server:
        with opened(server.enter_context(served(chain())), "timeline", expected_errors=["ERR_"]) as page:
            server.close()
            page.click("[aria-label='Zoom in']")
            assert "does not answer" in page.text(".timeline .failure")
