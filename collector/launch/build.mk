# `record` checks the names of counters before the collector gets them.
COUNTER_NAME_OBJECTS := $(call objects_of,collector/launch/counters.c collector/launch/pfm.c)
BORROWED_OBJECTS += $(COUNTER_NAME_OBJECTS)
$(BUILD)/bin/stallwatch-record: $(COUNTER_NAME_OBJECTS)

# It claims room for the names of functions as the collector does for events.
BORROWED_OBJECTS += $(call objects_of,collector/launch/allowance.c)
$(BUILD)/bin/stallwatch-record: $(call objects_of,collector/launch/allowance.c)

# It also finds the containers of the processes that it attaches to.
BORROWED_OBJECTS += $(call objects_of,collector/launch/container.c)
$(BUILD)/bin/stallwatch-record: $(call objects_of,collector/launch/container.c)

HAVE_PFM := $(shell $(CC) $(CPPFLAGS) -E -include perfmon/pfmlib_perf_event.h -x c /dev/null >/dev/null 2>&1 && echo yes)
ifdef HAVE_PFM
$(BUILD)/obj/collector/launch/pfm.o: override CPPFLAGS += -DSW_HAVE_PFM
else
.PHONY: without-pfm
collector: without-pfm
without-pfm:
	@echo "libpfm4 was not found, so --counters knows only the kernel's own events."
endif
