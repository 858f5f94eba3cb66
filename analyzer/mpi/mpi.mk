# stallwatch-mpi is built with one MPI: that of MPICC, or else of mpicc.
ANALYZER_MPICC := $(or $(MPICC),$(if $(call mpi_family,mpicc),mpicc),$(MPICC_$(firstword $(MPI_FAMILIES))))
STALLWATCH_MPI := $(BUILD)/bin/stallwatch-mpi

ifeq ($(ANALYZER_MPICC),)
.PHONY: without-stallwatch-mpi
all: without-stallwatch-mpi
without-stallwatch-mpi:
	@echo "stallwatch-mpi is left out: no MPI was found; MPICC=... names its compiler."
else
ANALYZER_MPI_STAMP := $(BUILD)/obj/mpi-$(call mpi_family,$(ANALYZER_MPICC))/compiler
ANALYZER_MPI_OBJECTS := $(patsubst analyzer/mpi/%.c,$(dir $(ANALYZER_MPI_STAMP))analyzer/%.o,$(wildcard analyzer/mpi/*.c))

$(ANALYZER_MPI_OBJECTS): $(dir $(ANALYZER_MPI_STAMP))analyzer/%.o: analyzer/mpi/%.c $(ANALYZER_MPI_STAMP) $(CONFIGURATION)
	@mkdir -p $(@D)
	$(ANALYZER_MPICC) $(BASE_CFLAGS) $(ANALYZER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# From an archive, so that it takes only what an analysis needs.
$(BUILD)/obj/analyzer.a: $(ANALYZER_OBJECTS) $(BORROWED_OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(STALLWATCH_MPI): $(ANALYZER_MPI_OBJECTS) $(BUILD)/obj/analyzer.a $(TRACEFMT)
	@mkdir -p $(@D)
	$(ANALYZER_MPICC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(ANALYZER_LIBS) -o $@

all: $(STALLWATCH_MPI)
endif
