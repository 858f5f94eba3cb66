# The libraries that are loaded into the user's program, and stallwatch-record.
COLLECTOR_DIR := $(BUILD)/lib/stallwatch
COLLECTOR := $(COLLECTOR_DIR)/collector.so
COLLECTOR_PARTS := core shim launch sampler openmp pthread shmem annotations host resources
COLLECTOR_CFLAGS := -Icollector -pthread -fPIC -fvisibility=hidden -fno-plt -fasynchronous-unwind-tables
# Bound at load: lazy binding needs much stack and is not safe everywhere that a wrapper runs.
LINK_PRELOAD = $(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-z,now,-z,nodelete,--as-needed

# A part may add patterns of sources to LEFT_OUT, objects that the analyzer needs too to BORROWED_OBJECTS, and what it
# installs to COLLECTOR_FILES.
-include $(wildcard collector/*/build.mk)
COLLECTOR_OBJECTS := $(call objects_of,$(filter-out $(LEFT_OUT),$(wildcard $(COLLECTOR_PARTS:%=collector/%/*.c))) \
    $(EXTRA_COLLECTOR_SOURCES))

$(BUILD)/obj/collector/%.o: PART_CFLAGS = $(COLLECTOR_CFLAGS)
# Its functions must end in jumps, whatever the optimisation of the rest.
$(BUILD)/obj/collector/shim/entries.o: override CFLAGS += -O2 -g0

# The collector shares a namespace with the user's program. It exports only what its own sources mark SW_API.
VERSIONS := collector/versions.map

# Private copies of zstd and of the unwinder leave the program free to load its own versions. Not every system
# has a static zstd that can go into a shared library.
STATIC_ZSTD := $(filter -L%,$(TRACEFMT_LIBS)) -l:libzstd.a
$(COLLECTOR): $(COLLECTOR_OBJECTS) $(TRACEFMT) $(VERSIONS)
	@mkdir -p $(@D)
	zstd='$(STATIC_ZSTD)'; $(CC) $(LDFLAGS) -shared -Wl,-u,ZSTD_compressCCtx,--exclude-libs,ALL $$zstd -o $@ 2>/dev/null || \
	    { zstd='$(TRACEFMT_LIBS)'; echo "No usable libzstd.a: traced programs will load the shared libzstd."; }; \
	$(LINK_PRELOAD) -static-libgcc -Wl,-Bsymbolic-functions,--gc-sections,--exclude-libs,ALL,--version-script=$(VERSIONS) \
	    $(filter-out %.map,$^) $$zstd -ldl -o $@

$(COLLECTOR_DIR)/io.so: $(call objects_of,$(wildcard collector/io/*.c))
	@mkdir -p $(@D)
	$(LINK_PRELOAD) $^ -ldl -o $@

# One adapter for each family of MPI. MPICC comes first, and so takes the place of its family's default.
mpi_family = $(if $(shell command -v $(firstword $(1))),$(shell $(1) -E -dM -include mpi.h -x c /dev/null 2>/dev/null | \
    awk '$$2 == "OPEN_MPI" { f = "openmpi" } $$2 ~ /^MPICH(_NAME)?$$/ { f = "mpich" } $$2 == "MPI_VERSION" { v = 1 } \
         END { if (v) print f ? f : "other" }'))
offer_mpi = $(foreach family,$(call mpi_family,$(1)),$(if $(MPICC_$(family)),,$(eval MPICC_$(family) := $(1)))$(family))
ifneq ($(MPICC),)
ifeq ($(call offer_mpi,$(MPICC)),)
$(error MPICC=$(MPICC) cannot compile a file that includes mpi.h)
endif
endif
MPI_FAMILIES := $(sort $(foreach compiler,mpicc.openmpi mpicc.mpich mpicc,$(call offer_mpi,$(compiler))) \
    $(foreach family,openmpi mpich other,$(if $(MPICC_$(family)),$(family))))

# An adapter is not linked to its MPI; see shim/bind.c. The file `compiler` rebuilds it when MPICC changes.
define mpi_adapter
$(BUILD)/obj/mpi-$(1)/compiler: FORCE
	@mkdir -p $$(@D); now='$(shell command -v $(firstword $(MPICC_$(1)))) $(MPICC_$(1))'; \
	[ "$$$$(cat $$@ 2>/dev/null)" = "$$$$now" ] || echo "$$$$now" >$$@

$(BUILD)/obj/mpi-$(1)/%.o: collector/mpi/%.c $(BUILD)/obj/mpi-$(1)/compiler $(CONFIGURATION)
	$(MPICC_$(1)) $$(BASE_CFLAGS) $$(COLLECTOR_CFLAGS) -Wno-deprecated-declarations $$(CPPFLAGS) $$(CFLAGS) -MMD -MP \
	    -c $$< -o $$@

$(COLLECTOR_DIR)/mpi-$(1).so: $(patsubst collector/mpi/%.c,$(BUILD)/obj/mpi-$(1)/%.o,$(wildcard collector/mpi/*.c))
	@mkdir -p $$(@D)
	$$(LINK_PRELOAD) $$^ -o $$@

$(BUILD)/obj/mpi-$(1)/pingpong.o: collector/host/mpi/pingpong.c $(BUILD)/obj/mpi-$(1)/compiler
	$(MPICC_$(1)) $$(BASE_CFLAGS) $$(CPPFLAGS) $$(CFLAGS) -c $$< -o $$@

$(COLLECTOR_DIR)/pingpong-$(1): $(BUILD)/obj/mpi-$(1)/pingpong.o
	@mkdir -p $$(@D)
	$(MPICC_$(1)) $$(CFLAGS) $$(LDFLAGS) $$< -o $$@
endef
$(foreach family,$(MPI_FAMILIES),$(eval $(call mpi_adapter,$(family))))

# `record` shares launch/ with the collector.
LAUNCH_OBJECT := $(BUILD)/obj/collector/launch/launch.o
ANALYZER_CFLAGS += -Icollector
BORROWED_OBJECTS += $(LAUNCH_OBJECT)
$(STALLWATCH) $(BUILD)/tests/unit: $(BORROWED_OBJECTS)

RECORD_SOURCES := collector/standalone/main.c analyzer/cli/record.c analyzer/cli/cli.c $(wildcard analyzer/record/*.c analyzer/monitor/*.c)
$(BUILD)/obj/standalone/%.o: PART_CFLAGS = -Ianalyzer -Icollector
$(BUILD)/obj/standalone/%.o: %.c $(CONFIGURATION)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/bin/stallwatch-record: $(RECORD_SOURCES:%.c=$(BUILD)/obj/standalone/%.o) $(LAUNCH_OBJECT) $(TRACEFMT)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(TRACEFMT) $(TRACEFMT_LIBS) -pthread -o $@

COLLECTOR_FILES += $(COLLECTOR) $(COLLECTOR_DIR)/io.so $(MPI_FAMILIES:%=$(COLLECTOR_DIR)/mpi-%.so) \
    $(BUILD)/bin/stallwatch-record
PINGPONGS := $(MPI_FAMILIES:%=$(COLLECTOR_DIR)/pingpong-%)

.PHONY: collector
collector: $(COLLECTOR_FILES)
	@$(if $(MPICC_openmpi),:,echo "Open MPI was not found, so its programs cannot be recorded; MPICC=... names its compiler.")
	@$(if $(MPICC_mpich),:,echo "MPICH was not found, so its programs cannot be recorded; MPICC=... names its compiler.")

all: collector $(PINGPONGS)
