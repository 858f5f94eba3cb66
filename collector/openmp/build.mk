# OMPT needs omp-tools.h, which comes with clang. Its other headers must not hide the compiler's own.
OMPT_INCLUDE ?= $(patsubst %/,%,$(dir $(lastword $(wildcard /usr/include/omp-tools.h \
    /usr/lib/llvm-*/lib/clang/*/include/omp-tools.h $(shell clang -print-resource-dir 2>/dev/null)/include/omp-tools.h))))
ifneq ($(OMPT_INCLUDE),)
$(BUILD)/obj/collector/openmp/ompt.o: COLLECTOR_CFLAGS += -idirafter $(OMPT_INCLUDE)
LEFT_OUT += collector/openmp/no_ompt.c
# The stand-in is always compiled, so that it is checked.
collector: $(call objects_of,collector/openmp/no_ompt.c)
else
LEFT_OUT += collector/openmp/ompt.c
.PHONY: without-ompt
collector: without-ompt
without-ompt:
	@echo "OpenMP programs built by clang cannot be recorded: omp-tools.h was not found; OMPT_INCLUDE=... names its folder."
endif

# The entries of gomp.c must end in jumps. A callback passes its frame to what it calls, so the frame must stay.
$(BUILD)/obj/collector/openmp/gomp.o: override CFLAGS += -O2
$(BUILD)/obj/collector/openmp/ompt.o: override CFLAGS += -fno-optimize-sibling-calls
