# Each folder's rules are in its own build.mk. Everything is built under $(BUILD), laid out as an install prefix.
VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2 -Wno-missing-field-initializers $(WERROR)
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DSW_VERSION='"$(VERSION)"' -Itracefmt/include -Itracefmt $(WARNINGS)
COMPILE = $(CC) $(BASE_CFLAGS) $(PART_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

have = $(shell $(PKG_CONFIG) --exists $(1) && echo yes)
# System headers, so that their warnings are not ours.
cflags_of = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
libs_of = $(shell $(PKG_CONFIG) --libs $(1) 2>/dev/null)
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

.PHONY: all clean
.DELETE_ON_ERROR:
all:

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

include tracefmt/build.mk analyzer/build.mk
-include collector/build.mk tests/build.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

clean:
	rm -rf $(BUILD)
