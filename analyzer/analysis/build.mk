# For tests/e2e/test_properties.py.
IN_ROUNDS := $(BUILD)/tests/in_rounds
$(BUILD)/obj/tests/properties/%.o: PART_CFLAGS = $(ANALYZER_CFLAGS)
$(IN_ROUNDS): $(BUILD)/obj/tests/properties/in_rounds.o $(STALLWATCH)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $< $(ANALYZER_OBJECTS) $(BORROWED_OBJECTS) $(TRACEFMT) $(ANALYZER_LIBS) -o $@

test-programs e2e test-long: $(IN_ROUNDS)

# SEEDS is a number, or two with a dash between them.
SEEDS ?= 1-500
.PHONY: test-properties
test-properties: all $(IN_ROUNDS)
	SEEDS=$(SEEDS) $(RUN_PYTHON) -m pytest tests/e2e/test_properties.py -k test_seed $(PYTEST_FLAGS)
