# `make demo`: records and explains examples/heat.c.
DEMO := $(BUILD)/demo
DEMO_MPICC ?= $(or $(firstword $(MPICC)),mpicc)
# The launcher that belongs to the compiler: mpicc.mpich gives mpirun.mpich.
MPIRUN ?= $(patsubst ./%,%,$(dir $(DEMO_MPICC)))$(subst mpicc,mpirun,$(notdir $(DEMO_MPICC)))
# Open MPI asks for these before it runs as root, or more ranks than it counts cores.
DEMO_ENV := OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

$(DEMO)/heat: examples/heat.c
	@mkdir -p $(@D)
	$(DEMO_MPICC) -O2 -g $< -o $@

.PHONY: demo
demo: all $(DEMO)/heat
	@rm -rf $(DEMO)/heat.sw
	@export $(DEMO_ENV); set -x; $(STALLWATCH) record -o $(DEMO)/heat.sw -- $(MPIRUN) -n 2 $(DEMO)/heat
	$(STALLWATCH) analyze $(DEMO)/heat.sw -o $(DEMO)/heat.cube
