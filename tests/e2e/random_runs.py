"""Random valid runs of a hybrid program, as events. The seed also chooses their size, features and style.

Operations are made one after another, each on all the threads that take part, so no run can deadlock. That order is
the order of time on each thread, but not across threads. Nothing here knows of a wait or says who matches whom."""
import random
from collections import Counter, defaultdict, namedtuple
from contextlib import contextmanager
from pathlib import Path

Event = namedtuple("Event", "time kind path fields")
Comm = namedtuple("Comm", "ranks remote", defaults=[()])

FEATURES = ("requests", "persistent", "wildcards", "cancels", "probes", "polls", "collectives", "nonblocking",
            "subcomms", "pthreads", "openmp", "multiple", "onesided", "samples", "init")
COLLECTIVES = ("barrier", "bcast", "scatter", "reduce", "gather", "allreduce", "allgather", "alltoall", "scan")
OPENMP = {"parallel": "parallel", "barrier": "barrier", "end": '"implicit barrier"', "critical": "critical",
          "omp_set_lock": "lock", "omp_unset_lock": "lock", "task": "task"}
PTHREAD = ("pthread_create pthread_join pthread_mutex_lock pthread_mutex_unlock pthread_rwlock_rdlock "
           "pthread_rwlock_wrlock pthread_rwlock_unlock pthread_cond_wait pthread_cond_signal pthread_barrier_wait "
           "sem_wait sem_post").split()


def event(kind, path=None, **fields):
    return Event(None, kind, path, {key.rstrip("_"): value for key, value in fields.items()})


class Thread:
    def __init__(self, rank, number, now):
        self.rank, self.number, self.now = rank, number, now
        self.events, self.open, self.free = [], [], []

    def add(self, *events, at=0):
        self.now = max(self.now, at)
        self.events += [item._replace(time=self.now) for item in events]


class Run:
    def __init__(self, seed, steps=None, ranks=None, features=None):
        self.random = rng = random.Random(seed)
        self.size = ranks or rng.choice([2, 3, 4, 5, 9])
        share = rng.choice([0.25, 0.6, 1])
        self.features = {name for name in FEATURES if rng.random() < share} if features is None else set(features)
        self.pace = rng.choice([2, 40, 5000])  # the shortest makes many events simultaneous
        self.has_stacks = "samples" in self.features or rng.random() < 0.5  # or else its functions are traced
        steps = steps or rng.choice([40, 150, 400])
        self.sites = rng.choice([1, 3, 10 ** 9 if steps < 400 else 20])  # with the most, a cell is a single call
        self.threads = [Thread(rank, 0, self.pause()) for rank in range(self.size)]
        self.masters = self.threads[:]
        self.alive = [[master] for master in self.masters]
        self.pools, self.requests, self.numbers = defaultdict(list), Counter(), Counter()
        self.turns, self.released = {}, Counter()
        self.make_comms()
        self.begin()
        choices = [(self.message, 12), (self.exchange, 1), (self.work, 6)] + [
            (action, weight) for feature, action, weight in (
                ("requests", self.halo, 1), ("persistent", self.persistent, 1), ("cancels", self.cancel, 1),
                ("collectives", self.collective, 3), ("nonblocking", self.start_collective, 1),
                ("pthreads", self.pthreads, 6), ("openmp", self.parallel, 2), ("onesided", self.one_sided, 2))
            if feature in self.features]
        for action in rng.choices(*zip(*choices), k=steps):
            action()
            for thread in rng.choice(self.alive):
                while thread.open and self.chance(0.5):
                    self.complete(thread)
        self.end()

    def __str__(self):
        return f"{self.size} ranks, pace {self.pace}, {' '.join(sorted(self.features))}"

    def chance(self, probability, feature=None):
        return (feature is None or feature in self.features) and self.random.random() < probability

    def pause(self):
        return self.random.randrange(self.pace)

    def some(self, items, least=1):
        return self.random.sample(items, self.random.randint(least, len(items)))

    def make_comms(self):
        world = list(range(self.size))
        self.comms = {"world": Comm(world)}
        if "subcomms" in self.features:
            part, (*left, right) = self.some(world, 2), self.some(world, 2)
            self.comms.update(part=Comm(part), twin=Comm(part), other=Comm(self.some(world, 2)),
                              bridge=Comm(left, [right]))
        self.window = self.some(world, 2)

    def begin(self):
        for master in self.masters:
            master.add(event("enter", "app"))
        if "init" in self.features:
            self.meet(self.masters, "MPI_Init", op="init")
        if "onesided" in self.features:
            self.meet(self.window_members(), "MPI_Win_create", op="win_create", comm="win")

    def end(self):
        for master, *helpers in self.alive:
            for helper in helpers:
                self.join(helper)
            self.complete_all(master)
        if "onesided" in self.features:
            self.meet(self.window_members(), "MPI_Win_free", op="win_free", comm="win")
        if "init" in self.features:
            self.meet(self.masters, "MPI_Finalize", op="finalize")
        for master in self.masters:
            master.add(event("leave"), at=master.now + 1 + self.pause())

    # Calls and computation

    def call(self, thread, name, first=(), last=(), until=0):
        """A call that lasts beyond `until`, with events at its entry and its exit. Returns when it began."""
        caller, begin = f"site{self.random.randrange(self.sites)}", thread.now
        if name in OPENMP:
            steps = [name]
        else:
            steps = [f"{caller}@a.c:7/{name}"] if self.has_stacks else [caller, name]
        thread.add(*(event("enter", step) for step in steps), *first)
        thread.add(*last, *(event("leave") for _ in steps), at=max(begin, until) + 1 + self.pause())
        return begin

    def work(self, thread=None, until=0):
        thread = thread or self.random.choice(self.random.choice(self.alive))
        end, name = max(thread.now + self.pause() * self.random.choice([1, 1, 8]), until), self.random.randrange(3)
        if not self.has_stacks:
            thread.add(event("enter", f"work{name}"))
            thread.add(event("leave"), at=end)
        while thread.now + 2 * self.pace < end and self.chance(0.9, "samples"):
            thread.add(event("sample", f"work{self.random.randrange(3)}@a.c:{20 + name}/pc", period=2 * self.pace),
                       at=thread.now + 2 * self.pace)
        thread.add(at=end)

    # Messages

    def communicator(self, rank):
        """One of the threads of the rank that may call MPI."""
        return self.random.choice(self.alive[rank]) if "multiple" in self.features else self.masters[rank]

    def envelope(self, sender=None):
        """The two threads of a message, and its fields at each."""
        label = "world" if sender else self.random.choice(list(self.comms))
        here, there = self.comms[label]
        if there:
            here, there = self.random.sample([here, there], 2)
            source, target = self.random.randrange(len(here)), self.random.randrange(len(there))
        else:
            there, source = here, sender.rank if sender else self.random.randrange(len(here))
            target = (source + self.random.randrange(1, len(here))) % len(here)
        common = dict(comm=label, tag=self.random.randrange(2), bytes=self.random.choice([0, 8, 8, 1 << 20]))
        return (sender or self.communicator(here[source]), self.communicator(there[target]),
                dict(to=target, **common), dict(from_=source, **common))

    @contextmanager
    def in_turn(self, thread, kind):
        """MPI orders the calls of two threads only if the program does, so those of one kind never overlap."""
        if thread.now < self.turn(thread, kind):
            self.work(thread, self.turn(thread, kind))
        yield
        self.turns[thread.rank, kind] = thread, thread.now + 1

    def turn(self, thread, *kinds):
        turns = [self.turns.get((thread.rank, kind), (thread, 0)) for kind in kinds]
        return max(0 if last is thread else time for last, time in turns)

    def request(self, thread):
        if not thread.free:
            self.requests[thread.rank] += 1
            thread.free.append(self.requests[thread.rank])
        return thread.free.pop(self.random.randrange(len(thread.free)))

    def posting(self, source, request):
        fields = {key: source[key] for key in ("from_", "tag", "comm")}
        fields.update({key: "any" for key in ("from_", "tag") if self.chance(0.4, "wildcards")})
        return event("recv_post", request=request, **fields)

    def isend(self, thread, target, end="send_done", until=0):
        request = self.request(thread)
        thread.open.append((event(end, request=request), until))
        with self.in_turn(thread, "send"):
            return self.call(thread, "MPI_Isend", [event("send", request=request, **target)])

    def irecv(self, thread, source, sent, cancelled=False):
        request = self.request(thread)
        end = event("cancelled", request=request) if cancelled else event("recv", request=request, **source)
        thread.open.append((end, sent))
        with self.in_turn(thread, "recv"):
            self.call(thread, "MPI_Irecv", [self.posting(source, request)])

    def complete(self, thread, count=None):
        self.random.shuffle(thread.open)
        count = count or self.random.choice([1, 1, 2, 5])
        done, thread.open = thread.open[:count], thread.open[count:]
        ends, ready = [end for end, _ in done], max(time for _, time in done)
        thread.free += [end.fields["request"] for end in ends]
        if ready > thread.now + 2 and self.chance(0.3, "polls"):
            path = "site0@a.c:7/MPI_Testall" if self.has_stacks else "MPI_Testall"
            inside = self.random.randrange(1, ready - thread.now)
            thread.add(event("poll_begin", path))
            thread.add(event("poll_end", path, count=7, inside=inside), event("enter", path), at=ready)
            thread.add(*ends, event("leave"), at=ready + 1)
        else:
            self.call(thread, "MPI_Waitall" if len(ends) > 1 else "MPI_Wait", last=ends, until=ready)

    def complete_all(self, thread):
        if thread.open:
            self.complete(thread, len(thread.open))

    def message(self, sender=None):
        sender, receiver, target, source = self.envelope(sender)
        posted = max(receiver.now, self.turn(receiver, "recv"))
        probes = self.chance(0.2, "probes")
        held = 0 if probes else self.random.choice([0, posted + 8 * self.pace])
        if self.chance(0.4, "requests"):
            sent = self.isend(sender, target, until=held)
        else:
            with self.in_turn(sender, "send"):
                name = self.random.choice(["MPI_Send", "MPI_Ssend" if held else "MPI_Bsend"])
                sent = self.call(sender, name, [event("send", **target)], until=held)
        if probes:
            with self.in_turn(receiver, "recv"):
                self.call(receiver, "MPI_Probe", last=[event("probe", **source)], until=sent)
        if self.chance(0.5, "requests"):
            self.irecv(receiver, source, sent)
        else:
            with self.in_turn(receiver, "recv"):
                self.call(receiver, "MPI_Recv", last=[event("recv", **source)], until=sent)

    def ring(self):
        """Each master of a communicator, with the fields of a send to the next and a receive from the one before."""
        label, ranks = self.intracomm()
        common = dict(comm=label, tag=self.random.randrange(2), bytes=64)
        for rank in ranks:
            self.work(self.masters[rank], self.turn(self.masters[rank], "send", "recv"))
        return [(self.masters[rank], dict(to=(i + 1) % len(ranks), **common),
                 dict(from_=(i - 1) % len(ranks), **common)) for i, rank in enumerate(ranks)]

    def exchange(self):
        ring = self.ring()
        begins = [thread.now for thread, _, _ in ring]
        for thread, target, source in ring:
            until = max(begins[source["from_"]], self.random.choice([0, begins[target["to"]]]))
            with self.in_turn(thread, "send"), self.in_turn(thread, "recv"):
                self.call(thread, "MPI_Sendrecv", [event("send", **target)], [event("recv", **source)], until)

    def halo(self):
        ring = self.ring()
        sent = [self.isend(thread, target) for thread, target, _ in ring]
        for thread, _, source in ring:
            self.irecv(thread, source, sent[source["from_"]])
            self.complete_all(thread)

    def persistent(self):
        """The same two requests of each rank are started and completed again and again."""
        ring = [(*member, self.request(member[0]), self.request(member[0])) for member in self.ring()]
        for _ in range(self.random.randint(2, 4)):
            begins = [self.call(thread, "MPI_Startall", [self.posting(source, receive),
                                                         event("send", request=send, **target)])
                      for thread, target, source, send, receive in ring]
            for thread, target, source, send, receive in ring:
                with self.in_turn(thread, "send"), self.in_turn(thread, "recv"):
                    self.work(thread)
                    self.call(thread, "MPI_Waitall", until=max(begins[source["from_"]], begins[target["to"]]),
                              last=[event("recv", request=receive, **source), event("send_done", request=send)])
        for thread, _, _, *requests in ring:
            thread.free += requests

    def cancel(self):
        sender, receiver, target, source = self.envelope()
        if self.chance(0.5):
            self.isend(sender, target, "cancelled")
        else:
            self.irecv(receiver, source, 0, cancelled=True)

    # Collectives

    def intracomm(self):
        return self.random.choice([(label, comm.ranks) for label, comm in self.comms.items() if not comm.remote])

    def meet(self, threads, name, **fields):
        last = max(thread.now for thread in threads)
        for thread in threads:
            self.call(thread, name, [event("coll_begin", **fields)], [event("coll_end")], last)

    def members(self):
        """Those of a new collective, each with its fields and the members whose data it needs."""
        (label, ranks), op = self.intracomm(), self.random.choice(COLLECTIVES)
        threads, root = [self.communicator(rank) for rank in ranks], self.random.randrange(len(ranks))
        for i, thread in enumerate(threads):
            self.work(thread, self.turn(thread, "collective"))
            fields, needed = dict(op=op, comm=label, sent=8, received=8), threads
            if op == "barrier":
                fields.update(sent=0, received=0)
            elif op in ("bcast", "scatter"):
                fields, needed = dict(fields, root=root, sent=8 * (i == root)), [threads[root]]
            elif op in ("reduce", "gather"):
                fields, needed = dict(fields, root=root, received=8 * (i == root)), threads if i == root else []
            elif op == "scan":
                needed = threads[:i]
            yield thread, fields, needed

    def ready_members(self):
        members = list(self.members())
        return [(thread, fields, max((other.now for other in needed), default=0)) for thread, fields, needed in members]

    def collective(self):
        if self.chance(0.1, "subcomms"):
            for master in self.masters:
                self.work(master, self.turn(master, "collective"))
            self.meet(self.masters, "MPI_Comm_dup", op="comm_create")
            self.turns.update({(master.rank, "collective"): (master, master.now + 1) for master in self.masters})
            return
        for thread, fields, ready in self.ready_members():
            with self.in_turn(thread, "collective"):
                self.call(thread, f"MPI_{fields['op'].title()}", [event("coll_begin", **fields)], [event("coll_end")],
                          ready)

    def start_collective(self):
        for thread, fields, ready in self.ready_members():
            request = self.request(thread)
            thread.open.append((event("coll_end", request=request), ready))
            with self.in_turn(thread, "collective"):
                self.call(thread, f"MPI_I{fields['op']}", [event("coll_begin", request=request, **fields)])

    # One-sided communication

    def window_members(self):
        return [self.masters[rank] for rank in self.window]

    def access(self, thread, target, until=0):
        op, field = self.random.choice([("put", "sent"), ("get", "received")])
        self.call(thread, f"MPI_{op.title()}", until=until,
                  first=[event("rma_access", op=op, comm="win", to=self.window.index(target.rank), **{field: 4})])

    def one_sided(self):
        self.random.choice([self.fences, self.epoch, self.window_locks])(self.window_members())

    def fences(self, threads):
        self.meet(threads, "MPI_Win_fence", op="win_fence", comm="win")
        for thread in self.some(threads):
            self.work(thread)
            self.access(thread, self.random.choice(threads))
        self.meet(threads, "MPI_Win_fence", op="win_fence", comm="win")

    def epoch(self, threads):
        def sync(thread, op, partners, until=0):
            ranks = tuple(sorted(partner.rank for partner in partners))
            self.work(thread)
            return self.call(thread, f"MPI_Win_{op}", last=[event("rma_sync", op=op, comm="win", ranks=ranks)],
                             until=until)

        threads = self.some(threads, 2)
        cut = self.random.randrange(1, len(threads))
        origins, targets, completed = threads[:cut], threads[cut:], 0
        posted = max([sync(target, "post", origins) for target in targets])
        for origin in origins:
            blocks = self.random.choice(["start", "access", "complete"])
            sync(origin, "start", targets, posted * (blocks == "start"))
            self.access(origin, self.random.choice(targets), posted * (blocks == "access"))
            completed = max(completed, sync(origin, "complete", targets, posted))
        for target in targets:
            sync(target, "wait", origins, completed)

    def window_locks(self, threads):
        target = self.random.choice(threads)
        for thread in self.some(threads):
            with self.holding(thread, "MPI_Win_lock", "MPI_Win_unlock", self.chance(0.3), comm="win",
                              to=self.window.index(target.rank)):
                self.access(thread, target)

    # Threads

    @contextmanager
    def holding(self, thread, take, give, shared=False, **lock):
        key = (thread.rank, lock["lock"]) if "lock" in lock else lock["to"]
        op = "shared" if shared else "exclusive"
        free = max(self.released[key, "exclusive"], 0 if shared else self.released[key, "shared"])
        self.call(thread, take, last=[event("lock_acquire", op=op, **lock)], until=free)
        self.work(thread)
        yield
        self.call(thread, give, [event("lock_release", op=op, **lock)])
        self.released[key, op] = max(self.released[key, op], thread.now)

    def new_thread(self, rank, now):
        self.numbers[rank] += 1
        self.threads.append(Thread(rank, self.numbers[rank], now))
        return self.threads[-1]

    def pthreads(self):
        threads = self.random.choice(self.alive)
        if len(threads) == 1 or (len(threads) < 4 and self.chance(0.1)):
            self.spawn(threads[0])
        elif self.chance(0.08):
            self.join(self.random.choice(threads[1:]))
        else:
            self.random.choice([self.mutex, self.rwlock, self.semaphore, self.condition, self.thread_barrier])(
                self.some(threads, 2))

    def spawn(self, master):
        helper = self.new_thread(master.rank, master.now + 1 + self.pause())
        self.call(master, "pthread_create", [event("thread_create", thread=helper.number)])
        helper.add(event("enter", "app"), event("thread_begin", thread=helper.number))
        self.alive[master.rank].append(helper)

    def join(self, helper):
        self.complete_all(helper)
        self.work(helper)
        helper.add(event("thread_end", thread=helper.number), event("leave"))
        self.call(self.masters[helper.rank], "pthread_join", last=[event("thread_wait", thread=helper.number)],
                  until=helper.now)
        self.alive[helper.rank].remove(helper)

    def mutex(self, threads, calls=("pthread_mutex_lock", "pthread_mutex_unlock"), lock=1):
        for thread in threads:
            with self.holding(thread, *calls, lock=lock):
                if self.chance(0.1, "multiple"):
                    self.message(thread)

    def rwlock(self, threads):
        for thread in threads:
            shared = self.chance(0.6)
            with self.holding(thread, f"pthread_rwlock_{'rd' if shared else 'wr'}lock", "pthread_rwlock_unlock", shared,
                              lock=2):
                pass

    def semaphore(self, threads, op="semaphore", calls=("sem_post", "sem_wait")):
        fields = dict(op=op, object=self.random.randint(1, 2))
        posted = self.call(threads[0], calls[0], [event("signal", **fields)])
        self.call(threads[1], calls[1], last=[event("await", **fields)], until=posted)

    def condition(self, threads):
        self.semaphore(threads, "condition", ("pthread_cond_signal", "pthread_cond_wait"))

    def thread_barrier(self, threads):
        self.numbers["round"] += 1
        fields, last = dict(op="barrier", object=3, round=self.numbers["round"]), max(each.now for each in threads)
        for thread in threads:
            self.call(thread, "pthread_barrier_wait", [event("signal", **fields)], [event("await", **fields)], last)

    def parallel(self):
        master, size = self.random.choice(self.masters), self.random.randint(1, 4)
        pool = self.pools[master.rank]
        pool += [self.new_thread(master.rank, 0) for _ in range(size - 1 - len(pool))]
        team, fork = [master] + pool[:size - 1], master.now
        master.add(event("fork", team=1, threads=size))
        for number, thread in enumerate(team):
            thread.add(event("team_begin", team=1, number=number, threads=size), event("enter", "/app/parallel"),
                       at=fork + self.pause())
        for barrier in ["barrier"] * self.random.randrange(3) + ["end"]:
            for thread in team:
                self.work(thread)
            if self.chance(0.5):
                self.mutex(self.some(team), *self.random.choice([(("critical", "critical"), 8),
                                                                 (("omp_set_lock", "omp_unset_lock"), 9)]))
            for thread in team[1:]:
                if self.chance(0.3, "multiple"):
                    self.message(thread)
                self.complete_all(thread)
            self.team_barrier(team, barrier)
        for thread in team:
            thread.add(event("leave"), event("team_end", team=1))
        master.add(event("join", team=1), at=max(thread.now for thread in team) + self.pause())
        master.add(at=master.now + 1)

    def team_barrier(self, team, name):
        """One thread may make a task on its way, which one of the team then runs inside the barrier."""
        maker, runner = (self.random.choice(team), self.random.choice(team)) if self.chance(0.3) else (None, None)
        if maker:
            made = maker.now
            maker.add(event("task_create", task=1))
            self.work(maker)
        for thread in team:
            thread.add(event("enter", name))
        if runner:
            runner.add(event("task_switch", task=1), event("enter", "/app/parallel/task"), at=max(runner.now, made) + 1)
            runner.add(event("leave"), event("task_end", task=1), event("task_switch", task=0),
                       at=runner.now + 1 + 4 * self.pause())
        last = max(thread.now for thread in team)
        for thread in team:
            thread.add(event("leave"), at=last + 1 + self.pause())

    # The text form

    def write(self, name, chunk_events=None):
        """A scripted trace whose chunks end after about so many events of a thread, or where the writer likes."""
        def listed(value):
            return ",".join(map(str, value)) if isinstance(value, (list, tuple)) else value

        cuts = random.Random(chunk_events)
        lines = ["region app role=artificial", 'region pc name="" role=sample',
                 f"comm win ranks={listed(self.window)} kind=window"]
        lines += [f"region {name} paradigm=openmp role={role}" for name, role in OPENMP.items()]
        lines += [f"region {name} paradigm=pthread" for name in PTHREAD]
        lines += [f"comm {label} ranks={listed(comm.ranks)}" + f" remote={listed(comm.remote)}" * bool(comm.remote)
                  for label, comm in self.comms.items() if label != "world"]
        lines += [f"fact sample_rate value={10 ** 9 // (2 * self.pace)}"] * ("samples" in self.features)
        # In the order of time, as a collector would write them.
        merged = sorted((item.time, thread.rank, thread.number, index, item) for thread in self.threads
                        for index, item in enumerate(thread.events))
        for rank in range(self.size):
            section = None
            for time, _, number, _, item in (entry for entry in merged if entry[1] == rank):
                lines += [f"rank {rank} thread={number}"] * (number != section)
                lines.append(" ".join([str(time), item.kind, item.path or "",
                                       *(f"{key}={listed(value)}" for key, value in item.fields.items())]))
                lines += ["chunk"] * bool(chunk_events and cuts.randrange(chunk_events) == 0)
                section = number
        Path(name).write_text("\n".join(lines) + "\n")
        return name
