# Each folder's rules are in its own build.mk. Everything is built under $(BUILD), laid out as an install prefix.
VERSION := 1.0.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Some distributions ask for link-time optimisation, which breaks assembly at file level and flags for single files.
override CFLAGS := $(filter-out -flto%,$(CFLAGS))

ifneq ($(filter deps,$(MAKECMDGOALS)),)
# The rules depend on what is installed, so the other goals are left to a make that starts after the installation.
LATER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(LATER_GOALS)
deps:
	@bash .ci/install-packages .ci/packages.txt
	$(if $(LATER_GOALS),@$(MAKE) --no-print-directory $(LATER_GOALS))
$(LATER_GOALS): deps
	@:
else

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2 -Wno-missing-field-initializers $(WERROR)
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DSW_VERSION='"$(VERSION)"' -Itracefmt/include -Itracefmt $(WARNINGS)
COMPILE = $(CC) $(BASE_CFLAGS) $(PART_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

have = $(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo yes)
# System headers, so that their warnings are not ours.
cflags_of = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
libs_of = $(shell $(PKG_CONFIG) --libs $(1) 2>/dev/null)
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
# Order-only prerequisites that stop the build with a message if one of these pkg-config packages is missing.
required = $(foreach package,$(1),$(if $(call have,$(package)),,missing-$(package)))

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
all:

# Every object depends on this file, which changes when an optional library comes or goes.
CONFIGURATION := $(BUILD)/obj/configuration

$(BUILD)/obj/%.o: %.c $(CONFIGURATION)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

missing-%:
	@echo "stallwatch needs the library '$*', and $(PKG_CONFIG) does not find it." \
	    "Run 'make deps' on Debian or Ubuntu, or add the folder of $*.pc to PKG_CONFIG_PATH." >&2; exit 1

include tracefmt/build.mk analyzer/build.mk $(wildcard analyzer/*/build.mk viewer/build.mk)
-include collector/build.mk
include analyzer/mpi/mpi.mk
include packaging/build.mk tests/build.mk $(wildcard tests/*/build.mk) examples/build.mk .ci/lint.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

FOUND := $(VERSION) $(filter -DSW_%,$(CPPFLAGS)) $(ANALYZER_LIBS) $(VIEWER_BUNDLE) $(OMPT_INCLUDE) \
    patches=$(FUNCTIONS_PATCHES) pfm=$(HAVE_PFM) zstd=$(notdir $(wildcard $(shell $(CC) -print-file-name=libzstd.a)))
$(CONFIGURATION): FORCE
	@mkdir -p $(@D); [ "$$(cat $@ 2>/dev/null)" = '$(FOUND)' ] || echo '$(FOUND)' >$@

$(call objects_of,$(TRACEFMT_SOURCES)): | $(call required,libzstd libxxhash)
$(ANALYZER_OBJECTS): | $(call required,$(ANALYZER_PACKAGES))

clean:
	rm -rf $(BUILD)

endif
