# Each folder of corpus/ has a target of its name. `make fuzz` runs them under libFuzzer, and `make sanitize` replays
# the corpus through them. docs/limits.md says more.
FUZZ_ALL := $(notdir $(wildcard tests/fuzz/corpus/*))
FUZZ_TARGETS ?= $(FUZZ_ALL)
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link \
    -fno-sanitize-recover=all -fsanitize-recover=pointer-overflow
FUZZ_BUILD := $(abspath $(BUILD))/fuzz

FUZZ_LINKED := $(patsubst %,$(BUILD)/obj/tests/fuzz/%.o,measure mutate support use) $(ANALYZER_OBJECTS) \
    $(BORROWED_OBJECTS) $(TRACEFMT)
FUZZ_REPLAYERS := $(FUZZ_ALL:%=$(BUILD)/tests/replay-%)

.PHONY: fuzz fuzz-replayers fuzz-replay
$(BUILD)/obj/tests/fuzz/%.o: PART_CFLAGS = $(ANALYZER_CFLAGS) $(TRACEFMT_CFLAGS) \
    -DFUZZ_CORPUS='"$(abspath tests/fuzz/corpus)"'

$(FUZZ_ALL:%=$(BUILD)/tests/fuzz-%): $(BUILD)/tests/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o \
    $(BUILD)/obj/tests/fuzz/null_offset.o $(FUZZ_LINKED) | $(PATTERNS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -Wl,--wrap=__ubsan_handle_pointer_overflow $(LDFLAGS) $^ $(ANALYZER_LIBS) -o $@

$(FUZZ_REPLAYERS): $(BUILD)/tests/replay-%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/replay.o \
    $(FUZZ_LINKED) | $(PATTERNS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ANALYZER_LIBS) -o $@

$(BUILD)/tests/loosen: $(BUILD)/obj/tests/fuzz/loosen.o $(TRACEFMT)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(TRACEFMT_LIBS) -o $@

fuzz-replayers: $(FUZZ_REPLAYERS)
test-programs: fuzz-replayers $(BUILD)/tests/loosen

fuzz-replay: $(FUZZ_ALL:%=fuzz-replay-%)
fuzz-replay-%: $(BUILD)/tests/replay-%
	@$< tests/fuzz/corpus/$*/* >$<.log || { echo "$< fails on $$(tail -n 1 $<.log)" >&2; exit 1; }

# What a run learns stays in found/, for the next one. An input that fails is left in faults/.
# With this many features, the entropic schedule would take half of the time.
fuzz:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ_TARGETS:%=$(FUZZ_BUILD)/tests/fuzz-%)
	@failed=; for name in $(FUZZ_TARGETS); do \
	    mkdir -p $(FUZZ_BUILD)/found/$$name $(FUZZ_BUILD)/faults; \
	    $(FUZZ_BUILD)/tests/fuzz-$$name -max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=20 -malloc_limit_mb=512 -entropic=0 \
	        -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/faults/$$name- \
	        $(FUZZ_BUILD)/found/$$name $(abspath tests/fuzz/corpus)/$$name || failed="$$failed $$name"; \
	done; [ -z "$$failed" ] || { echo "faults in:$$failed" >&2; exit 1; }
