TRACEFMT_SOURCES := $(wildcard tracefmt/*.c tracefmt/util/*.c tracefmt/convert/*.c tracefmt/text/*.c \
    tracefmt/symbols/*.c tracefmt/browse/*.c tracefmt/excerpt/*.c)
TRACEFMT_CFLAGS := $(call cflags_of,libzstd libxxhash) -ftree-vectorize
TRACEFMT_LIBS := $(call libs_of,libzstd) -lm
ifeq ($(call have,'otf2 >= 3.0'),yes)
TRACEFMT_SOURCES += $(filter-out tracefmt/otf2/absent.c,$(wildcard tracefmt/otf2/*.c))
TRACEFMT_CFLAGS += $(call cflags_of,otf2)
TRACEFMT_LIBS += $(call libs_of,otf2) -pthread
else
TRACEFMT_SOURCES += tracefmt/otf2/absent.c
.PHONY: without-otf2
all: without-otf2
without-otf2:
	@echo "OTF2 import and export are left out: $(PKG_CONFIG) does not find libotf2 3.0 or later."
endif
TRACEFMT := $(BUILD)/lib/libstallwatch.a

$(BUILD)/obj/tracefmt/%.o: PART_CFLAGS = $(TRACEFMT_CFLAGS) -fPIC -fvisibility=hidden

$(TRACEFMT): $(call objects_of,$(TRACEFMT_SOURCES))
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

# The number changes only if a program that was linked to the library would stop working.
TRACEFMT_SHARED := $(BUILD)/lib/libstallwatch.so.1
TRACEFMT_LINK := $(basename $(TRACEFMT_SHARED))
$(TRACEFMT_SHARED): $(call objects_of,$(TRACEFMT_SOURCES)) tracefmt/exports.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),--version-script=tracefmt/exports.map $(filter %.o,$^) \
	    $(TRACEFMT_LIBS) -o $@
$(TRACEFMT_LINK): $(TRACEFMT_SHARED)
	ln -sf $(<F) $@

# Links, so that $(BUILD) serves programs in C and Python as an install prefix would.
TRACEFMT_HEADERS := $(patsubst tracefmt/%,$(BUILD)/%,$(wildcard tracefmt/include/stallwatch/*.h))
PYTHON_MODULE := $(BUILD)/lib/python/stallwatch
$(TRACEFMT_HEADERS): LINKED = tracefmt/include/stallwatch/$(@F)
$(PYTHON_MODULE): LINKED = python/stallwatch
$(TRACEFMT_HEADERS) $(PYTHON_MODULE):
	@mkdir -p $(@D)
	ln -sfnr $(LINKED) $@

all: $(TRACEFMT) $(TRACEFMT_LINK) $(TRACEFMT_HEADERS) $(PYTHON_MODULE)
