ANALYZER_PACKAGES := libdw libelf libxml-2.0 luajit jansson
ANALYZER_SOURCES := $(filter-out analyzer/cli/main.c,$(wildcard analyzer/*/*.c))
ANALYZER_CFLAGS := -Ianalyzer -pthread $(call cflags_of,$(ANALYZER_PACKAGES))
ANALYZER_LIBS := $(call libs_of,$(ANALYZER_PACKAGES)) $(TRACEFMT_LIBS) -pthread -lm
ANALYZER_OBJECTS := $(call objects_of,$(ANALYZER_SOURCES))
STALLWATCH := $(BUILD)/bin/stallwatch

$(BUILD)/obj/analyzer/%.o: PART_CFLAGS = $(ANALYZER_CFLAGS)

$(STALLWATCH): $(BUILD)/obj/analyzer/cli/main.o $(ANALYZER_OBJECTS) $(TRACEFMT)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ANALYZER_LIBS) -o $@

all: $(STALLWATCH)
