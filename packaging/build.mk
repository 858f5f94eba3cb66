# Man pages, bash completion and the pkg-config file; `make install`, `make uninstall` and `make dist`.
PREFIX ?= /usr/local
AWK ?= awk

# The commands' --help is the one source of their options.
COMMANDS := $(shell sed -n 's/^SW_COMMAND.\([a-z]*\),.*/\1/p' analyzer/cli/commands.def)
HELP := $(BUILD)/obj/help.txt
$(HELP): $(STALLWATCH) analyzer/mpi/main.c packaging/help.sh
	sh packaging/help.sh $(STALLWATCH) $(COMMANDS) >$@

MAN_PAGES := $(patsubst %,$(BUILD)/share/man/man1/%.1,stallwatch stallwatch-mpi $(COMMANDS:%=stallwatch-%))
$(MAN_PAGES): $(BUILD)/share/man/man1/%.1: $(HELP) packaging/help.awk packaging/man.awk
	@mkdir -p $(@D)
	@$(AWK) -v name=$* -v version=$(VERSION) -f packaging/help.awk -f packaging/man.awk $< >$@

# bash-completion loads the file that is named after the command.
COMPLETION := $(BUILD)/share/bash-completion/completions/stallwatch
$(COMPLETION): $(HELP) packaging/help.awk packaging/completion.awk packaging/completion.bash
	@mkdir -p $(@D)
	{ $(AWK) -f packaging/help.awk -f packaging/completion.awk $< && sed 1d packaging/completion.bash; } >$@
$(COMPLETION)-record $(COMPLETION)-mpi: | $(COMPLETION)
	ln -sf stallwatch $@

PKG_CONFIG_FILE := $(BUILD)/lib/pkgconfig/stallwatch.pc
$(PKG_CONFIG_FILE): packaging/stallwatch.pc.in $(CONFIGURATION)
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

PACKAGING_FILES := $(MAN_PAGES) $(COMPLETION) $(COMPLETION)-record $(COMPLETION)-mpi $(PKG_CONFIG_FILE)
all: $(PACKAGING_FILES)

# What is installed, as SOURCE:PLACE. Built files are named, since $(BUILD) may hold those of an earlier configuration.
built = $(foreach path,$(1),$(path):$(patsubst $(BUILD)/%,%,$(path)))
copied = $(foreach path,$(sort $(shell find $(2) \( -name '.*' -o -name '*~' -o -name __pycache__ -o -name build.mk \
    -o -name '*.sw' \) -prune -o -type f -print)),$(path):$(1)/$(path))
INSTALLED_COLLECTOR = $(call built,$(COLLECTOR_FILES))
INSTALLED = $(INSTALLED_COLLECTOR) \
    $(call built,$(STALLWATCH) $(if $(ANALYZER_MPICC),$(STALLWATCH_MPI)) $(PINGPONGS) $(PACKAGING_FILES)) \
    $(call built,$(TRACEFMT_SHARED) $(TRACEFMT_LINK) $(TRACEFMT_HEADERS)) \
    $(call copied,share/stallwatch,patterns) $(call copied,lib,python) \
    $(call copied,share/doc/stallwatch,README.md LICENSE docs examples)

# Through the environment, where a path needs no quotes.
.PHONY: install install-collector uninstall dist
install install-collector uninstall: export INSTALL_PREFIX = $(PREFIX)
install install-collector uninstall: export INSTALL_DESTDIR = $(DESTDIR)
install: all
	@bash packaging/install.sh install $(INSTALLED)

install-collector: collector
	@bash packaging/install.sh install $(INSTALLED_COLLECTOR)

uninstall:
	@bash packaging/install.sh uninstall

# With the viewer's bundle, so that the tarball needs no esbuild.
TARBALL := $(BUILD)/stallwatch-$(VERSION).tar.gz
dist: $(if $(ESBUILD),$(VIEWER)/app.js)
	@mkdir -p $(BUILD)
	@$(if $(VIEWER_BUNDLE),:,echo "The tarball will need esbuild for the viewer, since that is not installed here.")
	@bash packaging/dist.sh stallwatch-$(VERSION) $(TARBALL) \
	    $(foreach suffix,$(if $(VIEWER_BUNDLE),js css),$(VIEWER_BUNDLE).$(suffix))
