# Debian's python3-* packages belong to the system's interpreter, which need not be the first on PATH.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
RUN_PYTHON = BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 $(PYTHON)
PYTEST = $(RUN_PYTHON) -m pytest tests/e2e $(PYTEST_FLAGS)

UNIT := $(BUILD)/tests/unit
UNIT_OBJECTS := $(call objects_of,$(wildcard tests/unit/*.c))
BENCH_SOURCES := $(filter-out tests/bench/pingpong%,$(wildcard tests/bench/*.c))
BENCH_PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(BENCH_SOURCES))
BENCH_SCRIPTS := $(filter-out tests/bench/_%,$(sort $(wildcard tests/bench/*.py)))

.PHONY: test unit e2e test-long sanitize sanitize-build tsan tsan-build tsan-analyzer bench test-programs

# The tests of symbols read their own debug information.
$(BUILD)/obj/tests/unit/%.o: PART_CFLAGS = -g $(ANALYZER_CFLAGS) $(TRACEFMT_CFLAGS) $(call cflags_of,criterion)
$(UNIT_OBJECTS): | $(call required,criterion $(ANALYZER_PACKAGES))

$(UNIT): $(UNIT_OBJECTS) $(ANALYZER_OBJECTS) $(TRACEFMT)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ANALYZER_LIBS) $(call libs_of,criterion) -o $@

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(TRACEFMT)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(TRACEFMT_LIBS) -pthread -lm -o $@

test-programs: $(UNIT) $(BENCH_PROGRAMS)

unit: $(UNIT)
	$(UNIT) $(UNIT_FLAGS)

# The tests that judge the times of a real run (`timed`, which is the marker `flaky`) have the machine to themselves.
# Status 5 means that PYTEST_FLAGS chose no test of that kind.
E2E_KINDS ?= untimed timed
E2E_untimed = $(PYTEST) -m 'not long and not tsan and not flaky' --numprocesses=2 --dist=loadfile
E2E_timed = $(PYTEST) -m 'not long and not tsan and flaky'
E2E = ended=; $(foreach kind,$(E2E_KINDS),$(E2E_$(kind)); ended=$$ended$$?;) \
    case $$ended in 0 | 00 | 05 | 50) ;; *) exit 1 ;; esac

e2e: all $(BENCH_PROGRAMS)
	@$(E2E)

# One after the other, even under -j: the end-to-end tests measure time.
test: all test-programs
	$(UNIT) $(UNIT_FLAGS)
	@$(E2E)

test-long: all $(BENCH_PROGRAMS)
	$(PYTEST) -m long

# Criterion ignores how a test's process ends once the test has passed, and that is when leaks are found.
# So the reports go to files, and any such file fails the target.
SANITIZE_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_REPORTS := $(abspath $(BUILD))/sanitize/reports
sanitize-build:
	$(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE_FLAGS)' $(BUILD)/sanitize/tests/unit fuzz-replayers

sanitize: sanitize-build
	@rm -rf $(SANITIZE_REPORTS) && mkdir -p $(SANITIZE_REPORTS)
	@ASAN_OPTIONS=log_path=$(SANITIZE_REPORTS)/asan UBSAN_OPTIONS=print_stacktrace=1:log_path=$(SANITIZE_REPORTS)/ubsan \
	    $(BUILD)/sanitize/tests/unit $(UNIT_FLAGS); status=$$?; \
	for report in $(SANITIZE_REPORTS)/*; do if [ -e "$$report" ]; then cat "$$report"; status=1; fi; done; \
	exit $$status
	$(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE_FLAGS)' fuzz-replay

tsan-build:
	$(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread' $(BUILD)/tsan/bin/stallwatch \
	    $(BUILD)/tsan/share/stallwatch/patterns

tsan-analyzer: tsan-build $(BUILD)/bench/generate
	$(RUN_PYTHON) -m pytest tests/e2e -m tsan $(PYTEST_FLAGS)

tsan: tsan-analyzer tsan-collector

bench: all $(BENCH_PROGRAMS)
	@missed=; for script in $(BENCH_SCRIPTS); do \
	    echo "== $$script"; $(RUN_PYTHON) $$script || missed="$$missed $$script"; \
	done; [ -z "$$missed" ] || { echo "missed or failed:$$missed" >&2; exit 1; }
