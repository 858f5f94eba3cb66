TRACEFMT_SOURCES := $(wildcard tracefmt/*.c tracefmt/util/*.c tracefmt/convert/*.c tracefmt/text/*.c) tracefmt/otf2/absent.c
TRACEFMT_CFLAGS := $(call cflags_of,libzstd libxxhash)
TRACEFMT_LIBS := $(call libs_of,libzstd)
TRACEFMT := $(BUILD)/lib/libstallwatch.a

$(BUILD)/obj/tracefmt/%.o: PART_CFLAGS = $(TRACEFMT_CFLAGS) -fPIC -fvisibility=hidden

$(TRACEFMT): $(call objects_of,$(TRACEFMT_SOURCES))
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

all: $(TRACEFMT)
