"""A second analyzer, as plain as can be: it holds a whole run in memory, matches by counting, and works out each wait
from its definition in docs/patterns.md. It sees only the events, and shares nothing with the product."""
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import inf

ONE_TO_ALL, ALL_TO_ONE = ("bcast", "scatter"), ("reduce", "gather")
COLLECTIVE_WAITS = {
    "barrier": "mpi_barrier_wait", "scan": "mpi_earlyscan", "finalize": "mpi_finalize_wait",
    "comm_create": "mpi_comm_create_wait", "win_create": "mpi_rma_wait_at_create", "win_free": "mpi_rma_wait_at_free",
    "win_fence": "mpi_rma_wait_at_fence", **dict.fromkeys(ONE_TO_ALL, "mpi_latebroadcast"),
    **dict.fromkeys(ALL_TO_ONE, "mpi_earlyreduce"),
    **dict.fromkeys(("allreduce", "allgather", "alltoall"), "mpi_wait_nxn")}
COMPLETIONS = {"barrier": "mpi_barrier_completion", "init": "mpi_init_completion",
               **dict.fromkeys(("allreduce", "allgather", "alltoall"), "mpi_nxn_completion")}
THREAD_WAITS = {
    "pthread_mutex_lock": "pthread_lock_contention_mutex_lock", "critical": "omp_lock_contention_critical",
    "pthread_rwlock_rdlock": "pthread_lock_contention_rwlock", "omp_set_lock": "omp_lock_contention_api",
    "pthread_rwlock_wrlock": "pthread_lock_contention_rwlock", "pthread_cond_wait": "pthread_condition_wait",
    "sem_wait": "pthread_semaphore_wait", "pthread_barrier_wait": "pthread_barrier_wait",
    "pthread_join": "pthread_join_wait", "barrier": "omp_ebarrier_wait", "end": "omp_ibarrier_wait"}
METRICS = sorted({
    *COLLECTIVE_WAITS.values(), *COMPLETIONS.values(), *THREAD_WAITS.values(), "mpi_latesender", "mpi_latesender_wo",
    "mpi_latereceiver", "mpi_exchange_latereceiver", "mpi_probe_wait", "mpi_poll_wait", "mpi_nbc_wait",
    "mpi_rma_sync_late_post", "mpi_rma_comm_late_post", "mpi_rma_early_wait", "mpi_rma_sync_lock_competition",
    "mpi_rma_comm_lock_competition", "omp_fork", "omp_management", "bytes_sent", "bytes_rcvd", "mpi"})


def place_of(names):
    """What tells a thread's calls apart: the function, and the one that called it."""
    return names[-2] if len(names) > 1 and names[-2].startswith("site") else "", names[-1]


@dataclass(eq=False)
class Call:
    thread: tuple  # rank and number
    names: list
    enter: int
    leave: int = None
    steps: list = field(default_factory=list)

    @property
    def name(self):
        return self.names[-1]


@dataclass(eq=False)
class Step:
    """An event in its call."""
    time: int
    kind: str
    fields: dict
    call: Call
    start: "Step" = None  # of the request or collective that it ends
    end: "Step" = None
    partner: "Step" = None

    def __getitem__(self, key):
        return self.fields.get(key, {"comm": "world"}.get(key, 0))

    @property
    def rank(self):
        return self.call.thread[0]


class Analysis:
    """`values` has nanoseconds or bytes by metric, and then by (caller, call, rank, thread). `pairs` has for each
    receive its rank, thread and time, and those of its send."""

    def __init__(self, run):
        self.run, self.calls, self.steps = run, [], []
        self.values = {metric: Counter() for metric in METRICS}
        for thread in run.threads:
            self.read(thread)
        self.steps.sort(key=lambda step: step.time)
        self.pair_requests()
        self.match_messages()
        self.match_collectives()
        for call in self.calls:
            self.judge_messages(call)
        self.judge_order()
        self.judge_epochs()
        self.judge_threads()
        self.judge_teams()

    def of(self, *kinds):
        return [step for step in self.steps if step.kind in kinds]

    def charge(self, metric, call, value):
        if value > 0:
            self.values[metric][(*place_of(call.names), *call.thread)] += value

    def read(self, thread):
        stack = [Call((thread.rank, thread.number), [], 0)]
        for time, kind, path, fields in thread.events:
            if kind in ("enter", "poll_end"):
                names = [step.split("@")[0] for step in path.split("/")]
                call = Call(stack[0].thread, names if path[0] == "/" else stack[-1].names + names, time)
                if kind == "enter":
                    stack.append(call)
                    self.calls.append(call)
                else:
                    self.charge("mpi_poll_wait", call, fields["inside"])
                    self.charge("mpi", call, fields["inside"])
            elif kind == "leave":
                call = stack.pop()
                call.leave = time
                self.charge("mpi", call, (time - call.enter) * call.name.startswith("MPI_"))
            else:
                self.steps.append(Step(time, kind, fields, stack[-1]))
                stack[-1].steps.append(self.steps[-1])

    def pair_requests(self):
        started = {}
        for step in self.steps:
            key = step.call.thread, step["request"]
            if step.kind in ("send", "recv", "coll_begin") and not step["request"]:
                step.start = step.end = step
            if step.kind == "coll_begin" or (step.kind in ("send", "recv_post") and step["request"]):
                started[key] = step
            elif step.kind in ("send_done", "recv", "coll_end", "cancelled") and not step.start:
                step.start = started.pop(key)
                step.start.end = step
        assert not started

    def peer(self, step, key):
        here, there = self.run.comms[step["comm"]]
        return (there if there and step.rank in here else here)[step[key]]

    def match_messages(self):
        """On each channel, the k-th send goes to the k-th receive that was posted."""
        sends, posted = defaultdict(list), Counter()
        for step in self.of("send"):
            self.charge("bytes_sent", step.call, step["bytes"])
            if step.end.kind != "cancelled":
                sends[step["comm"], step.rank, self.peer(step, "to"), step["tag"]].append(step)
        self.pairs = []
        for step in self.of("recv", "recv_post", "probe"):
            found = step if step.kind == "probe" else step.end
            if found and found.kind != "cancelled":
                channel = found["comm"], self.peer(found, "from"), step.rank, found["tag"]
                found.partner = send = sends[channel][posted[channel]]
                if step.kind != "probe":
                    posted[channel] += 1
                    send.end.partner = step
                    self.pairs.append((*found.call.thread, found.time, *send.call.thread, send.time))
                    self.charge("bytes_rcvd", found.call, found["bytes"])
        assert posted == {channel: len(steps) for channel, steps in sends.items()}

    def match_collectives(self):
        """The k-th collectives of a communicator's members are one."""
        instances, begun = defaultdict(dict), Counter()
        for step in self.of("coll_begin"):
            begun[step["comm"], step.rank] += 1
            instances[step["comm"], begun[step["comm"], step.rank]][step.rank] = step
        self.collectives = sum(begun.values())
        for (label, _), by_rank in instances.items():
            members = [by_rank[rank] for rank in (self.run.window if label == "win" else self.run.comms[label].ranks)]
            first_end = min(member.end.time for member in members)
            for index, member in enumerate(members):
                op = member["op"]
                needed = ([members[member["root"]]] if op in ONE_TO_ALL else members[:index + 1] if op == "scan"
                          else [member] if op in ALL_TO_ONE and index != member["root"] else members)
                member.end.partner = last = max(needed, key=lambda other: other.time)
                if not member["request"] and op in COLLECTIVE_WAITS:
                    self.charge(COLLECTIVE_WAITS[op], member.call, last.time - member.time)
                if not member["request"] and op in COMPLETIONS:
                    self.charge(COMPLETIONS[op], member.call, member.end.time - max(first_end, last.time))

    def judge_messages(self, call):
        if call.name.startswith("MPI_Test"):
            return

        def last_partner(*kinds):
            entries = [step.partner.call.enter for step in call.steps if step.kind in kinds and step.partner]
            return max([entry for entry in entries if entry < call.leave] + [call.enter])

        sent, posted = last_partner("recv"), last_partner("send", "send_done")
        self.charge("mpi_probe_wait", call, last_partner("probe") - call.enter)
        self.charge("mpi_latesender", call, sent - call.enter)
        if call.name != "MPI_Bsend":
            in_exchange = sent > call.enter or call.name == "MPI_Sendrecv"
            self.charge("mpi_exchange_latereceiver" if in_exchange else "mpi_latereceiver", call, posted - sent)
        if call.name.startswith("MPI_Wait"):
            self.charge("mpi_nbc_wait", call, last_partner("coll_end") - max(sent, posted))

    def judge_order(self):
        """A late sender is in the wrong order if a later call receives an older message. The last 100 are kept."""
        waits = defaultdict(list)
        for call in self.calls:
            sends, listed = [step.partner.time for step in call.steps if step.kind == "recv"], waits[call.thread]
            for waiter, sent in listed[:]:
                if min(sends, default=inf) < sent:
                    self.charge("mpi_latesender_wo", waiter, sent - waiter.enter)
                    listed.remove((waiter, sent))
            if max(sends, default=0) > call.enter and not call.name.startswith("MPI_Test"):
                listed[:] = listed[-99:] + [(call, max(sends))]

    def judge_epochs(self):
        """The k-th start that names a target goes with that target's k-th post that names the origin. So do ends."""
        made, taken, posted = defaultdict(list), Counter(), {}
        for step in self.of("rma_sync"):
            for other in step["ranks"]:
                made[step["op"], step.rank, other].append(step.call.enter)
        for step in self.of("rma_sync", "rma_access"):
            call, op = step.call, step["op"]
            if op in ("start", "wait"):
                keys = [("post" if op == "start" else "complete", other, step.rank) for other in step["ranks"]]
                posted[step.rank] = max(made[key][taken[key]] for key in keys)
                taken.update(keys)
            if op != "post" and posted.get(step.rank, inf) < call.leave:
                metric = ("mpi_rma_early_wait" if op == "wait" else "mpi_rma_sync_late_post" if step.kind == "rma_sync"
                          else "mpi_rma_comm_late_post")
                self.charge(metric, call, posted[step.rank] - call.enter)

    def judge_threads(self):
        """A wait lasts until the last event during it that could have ended it."""
        def key(step):
            scope = "win" if step["comm"] == "win" else step.rank
            kind = step["op"] if step.kind in ("signal", "await") else step.kind.split("_")[0]
            return scope, kind, *(step[name] for name in ("to", "lock", "object", "round", "thread"))

        enders = defaultdict(list)
        for step in self.of("lock_release", "signal", "thread_end"):
            enders[key(step)].append(step)
        for step in self.of("lock_acquire", "await", "thread_wait"):
            times = [other.time for other in enders[key(step)]
                     if other.time <= step.time and other.call.thread != step.call.thread
                     and (other["op"], step["op"]) != ("shared", "shared")]
            metric = THREAD_WAITS.get(step.call.name, "mpi_rma_sync_lock_competition")
            self.charge(metric, step.call, max(times, default=0) - step.call.enter)

    def judge_teams(self):
        for fork in self.of("fork"):
            join = next(step.time for step in self.of("join") if step.rank == fork.rank and step.time > fork.time)
            calls = [call for call in self.calls if call.thread[0] == fork.rank and fork.time <= call.enter < join]
            made = [step.time for step in self.of("task_create") if step.rank == fork.rank]
            barriers, counts = defaultdict(list), Counter()
            for call in calls:
                if call.name == "parallel":
                    self.charge("omp_fork", call, call.enter - fork.time)
                    self.charge("omp_management", call, call.enter - fork.time + join - call.leave)
                elif call.name in ("barrier", "end"):
                    counts[call.thread] += 1
                    barriers[counts[call.thread]].append(call)
            for team in barriers.values():
                arrivals = [max([call.enter] + [step.time for step in call.steps]) for call in team]
                for call, arrival in zip(team, arrivals):
                    self.charge(THREAD_WAITS[call.name], call, max(arrivals) - arrival)
                    if call.steps:  # it ran a task, and waited for that to be made
                        ready = max(time for time in made if time < call.steps[0].time)
                        self.charge(THREAD_WAITS[call.name], call, ready - call.enter)
