# Neither is part of `make test`: each builds stallwatch anew.
.PHONY: test-install test-fresh
test-install: all
	$(RUN_PYTHON) -m pytest tests/install $(PYTEST_FLAGS)

# The tarball in a new, minimal Debian 12 that gets only what `make deps` installs.
FRESH := $(BUILD)/fresh
FRESH_GOALS ?= demo test
test-fresh: dist
	@trap 'rm -rf --one-file-system $(FRESH)' EXIT; trap 'exit 1' INT TERM; \
	bash tests/install/in-debian.sh $(FRESH) tar -xz -C /usr/src <$(TARBALL) && \
	bash tests/install/in-debian.sh $(FRESH) make -C /usr/src/stallwatch-$(VERSION) -j$$(nproc) \
	    CFLAGS='$(CFLAGS)' PYTEST_FLAGS="$(PYTEST_FLAGS)" deps $(FRESH_GOALS)
