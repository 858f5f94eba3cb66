ANALYZER_PACKAGES := libdw libelf libxml-2.0 luajit jansson zlib
ANALYZER_SOURCES := $(filter-out analyzer/cli/main.c analyzer/mpi/%,$(wildcard analyzer/*/*.c))
ANALYZER_CFLAGS := -Ianalyzer -pthread $(call cflags_of,$(ANALYZER_PACKAGES))
ANALYZER_LIBS := $(call libs_of,$(ANALYZER_PACKAGES)) $(TRACEFMT_LIBS) -pthread -lm
ANALYZER_OBJECTS := $(call objects_of,$(ANALYZER_SOURCES))
STALLWATCH := $(BUILD)/bin/stallwatch

$(BUILD)/obj/analyzer/%.o: PART_CFLAGS = $(ANALYZER_CFLAGS) -DSW_DECLARATIONS='"$(DECLARATIONS)"'

# The Lua host is part of the program, with the FFI's declarations taken from the C headers.
DECLARATIONS := $(BUILD)/obj/analyzer/script/declarations.txt
$(DECLARATIONS): analyzer/script/desk.h analyzer/replay/situations.h
	@mkdir -p $(@D)
	$(CC) -E -P -DSW_FOR_LUA -Ianalyzer $< -o $@
$(BUILD)/obj/analyzer/script/state.o: $(DECLARATIONS) $(wildcard analyzer/script/*.lua)

$(BUILD)/obj/analyzer/query/query.o: analyzer/query/objects.lua

# A link, so that a pattern added to the source tree needs no make.
PATTERNS := $(BUILD)/share/stallwatch/patterns
$(PATTERNS):
	@mkdir -p $(@D)
	ln -sfnr patterns $@

$(STALLWATCH): $(BUILD)/obj/analyzer/cli/main.o $(ANALYZER_OBJECTS) $(TRACEFMT)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ANALYZER_LIBS) -o $@

all: $(STALLWATCH) $(PATTERNS)

.PHONY: docs
docs: $(STALLWATCH) $(PATTERNS)
	$(STALLWATCH) patterns --format markdown > docs/patterns.md
