# The browser application. esbuild makes one script and one style sheet of it, which become part of the program.
ESBUILD ?= $(shell command -v esbuild)
VIEWER := $(BUILD)/obj/viewer
VIEWER_SOURCES := $(sort $(shell find viewer/src -type f))
VIEWER_PAGES := $(sort $(wildcard viewer/src/*/page.ts))

# A tarball comes with a bundle.
VIEWER_BUNDLE := $(if $(ESBUILD),$(VIEWER)/app,$(basename $(wildcard viewer/bundle/app.js)))

ifeq ($(VIEWER_BUNDLE),)
.PHONY: no-viewer
all: no-viewer
no-viewer:
	@echo "The viewer is left out: esbuild is not installed."
else
# Every folder with a page.ts is a tab. The entry point is made here, so that a new one needs no list.
$(VIEWER)/app.js: $(VIEWER_SOURCES) $(sort $(dir $(VIEWER_SOURCES))) viewer/build.mk
	@mkdir -p $(@D)
	@{ echo 'import { start } from "./viewer/src/shell/shell";'; \
	   $(foreach page,$(VIEWER_PAGES),echo 'import $(word 3,$(subst /, ,$(page))) from "./$(page)";';) \
	   echo 'void start([$(foreach page,$(VIEWER_PAGES),$(word 3,$(subst /, ,$(page))),)]);'; } | \
	    $(ESBUILD) --bundle --minify --target=es2020 --log-level=warning --outfile=$@
$(BUILD)/obj/analyzer/view/page.o: $(VIEWER_BUNDLE).js
$(BUILD)/obj/analyzer/view/page.o: PART_CFLAGS += -DSW_VIEWER_BUNDLE='"$(VIEWER_BUNDLE)"'
endif
