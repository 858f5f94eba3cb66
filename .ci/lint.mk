# `make lint` and `make format`. To check or format only some files, name them in FILES.
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
LUA_LANGUAGE_SERVER ?= $(shell PATH="$$PATH:$(abspath $(BUILD))/tools/bin" command -v lua-language-server)

LINT := $(BUILD)/lint
ALL_FILES := $(sort $(shell find $(wildcard .ci analyzer collector docs examples packaging patterns python tests tracefmt viewer) \
    -path viewer/bundle -prune -o -type f -print))
FILES ?= $(ALL_FILES)
C_FILES = $(filter %.c %.h %.cpp,$(FILES))
LUA_FILES = $(filter %.lua,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
TS_FILES = $(filter %.ts,$(FILES))
WEB_FILES = $(filter %.ts %.css viewer/%.mjs,$(FILES))
SHELL_FILES = $(filter %.sh %.bash .ci/run .ci/install-packages,$(FILES))

.PHONY: lint format lint-format lint-build lint-c lint-lua lint-lua-types lint-python lint-shell lint-viewer format-viewer
lint: lint-format lint-lua lint-lua-types lint-python lint-shell lint-viewer lint-c

format: format-viewer
	$(if $(C_FILES),@$(CLANG_FORMAT) -i $(C_FILES))

lint-format:
	$(if $(C_FILES),@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES))

lint-lua:
	$(if $(LUA_FILES),@luacheck --quiet $(LUA_FILES))

lint-lua-types:
ifeq ($(LUA_LANGUAGE_SERVER),)
	@echo "The Lua type check is skipped: lua-language-server is not installed."
else
	$(if $(LUA_FILES),@$(LUA_LANGUAGE_SERVER) --check=. --checklevel=Warning --configpath=$(abspath .luarc.json) \
	    --logpath=$(abspath $(LINT))/lua --metapath=$(abspath $(LINT))/lua/meta)
endif

lint-python:
	$(if $(PYTHON_FILES),@flake8 $(PYTHON_FILES))
	$(if $(filter python/%,$(PYTHON_FILES)),@$(PYTHON) -m mypy --strict --no-error-summary --cache-dir=$(LINT)/mypy python/stallwatch)

lint-shell:
	$(if $(SHELL_FILES),@shellcheck $(SHELL_FILES))

# The viewer's tools come from npm, in the versions of the lock file. Building needs none of them.
NPM_TOOLS := $(BUILD)/tools/npm
NPM_BIN := $(NPM_TOOLS)/node_modules/.bin
PRETTIER := $(NPM_BIN)/prettier --print-width 120 --log-level warn

$(NPM_TOOLS)/installed: viewer/package.json viewer/package-lock.json
	@mkdir -p $(@D) && cp $^ $(@D)
	@cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

$(NPM_TOOLS)/eslint.config.mjs: viewer/eslint.config.mjs $(NPM_TOOLS)/installed
	@cp $< $@

format-viewer: $(if $(WEB_FILES),$(NPM_TOOLS)/installed)
	$(if $(WEB_FILES),@$(PRETTIER) --write $(WEB_FILES))

lint-viewer: $(if $(WEB_FILES),$(NPM_TOOLS)/eslint.config.mjs)
	$(if $(WEB_FILES),@$(PRETTIER) --check $(WEB_FILES))
	$(if $(TS_FILES),@$(NPM_BIN)/tsc --strict --project viewer)
	$(if $(TS_FILES),@$(NPM_BIN)/eslint --max-warnings 0 --config $(NPM_TOOLS)/eslint.config.mjs $(TS_FILES))

# The real build with warnings as errors. Bear notes each file's flags for clang-tidy. Both see only what is compiled
# here, so another LINT_BUILD must be without objects at first.
LINT_BUILD ?= $(LINT)
LINT_CFLAGS ?= -O1
lint-build:
	@mkdir -p $(LINT)
	@MAKEFLAGS= bear --append --output $(LINT)/compile_commands.json -- \
	    $(MAKE) --silent -j$$(nproc) BUILD=$(LINT_BUILD) WERROR=-Werror CFLAGS='$(LINT_CFLAGS)' all test-programs

# Files that the build does not compile are programs which the tests and the demo give to mpicc.
PROGRAM_FLAGS = $(BASE_CFLAGS) $(call cflags_of,$(if $(call have,ompi-c),ompi-c,mpich))
TIDY_INPUTS := $(filter %.h %.def %.inc %/.clang-tidy,$(ALL_FILES)) .clang-tidy

$(LINT)/tidy/%.ok: %.c $(TIDY_INPUTS) | lint-build
	@echo "clang-tidy $<"
	@if grep -qF '/$<"' $(LINT)/compile_commands.json; then flags='-p $(LINT)'; else flags='-- $(PROGRAM_FLAGS)'; fi; \
	mkdir -p $(@D) && $(CLANG_TIDY) --quiet --extra-arg=-Wno-unknown-warning-option $< $$flags >$@.log 2>&1 || \
	    { grep -v ' generated\.$$' $@.log; exit 1; }
	@touch $@

lint-c: lint-build $(patsubst %.c,$(LINT)/tidy/%.ok,$(filter %.c,$(FILES)))
