# The library that --functions preloads. Patching needs x86-64 and Capstone; the compiler's hooks work anywhere.
FUNCTIONS_PATCHES := $(and $(call have,capstone),$(shell $(CC) $(CPPFLAGS) -E -dM -x c /dev/null | \
    awk '$$2 == "__x86_64__" { x = 1 } $$2 == "SW_PORTABLE" { p = 1 } END { if (x && !p) print "yes" }'))
FUNCTIONS_OBJECTS := $(call objects_of,$(filter-out %/no_patch.c,$(wildcard collector/functions/*.c)))
NO_PATCH := $(call objects_of,collector/functions/no_patch.c)
FUNCTIONS_HOT := $(call objects_of,collector/functions/tracer.c collector/functions/aside.c)

ifdef FUNCTIONS_PATCHES
TRAMPOLINES := $(BUILD)/obj/collector/functions/x86_64/trampolines.o
FUNCTIONS_OBJECTS += $(call objects_of,$(wildcard collector/functions/x86_64/*.c)) $(TRAMPOLINES)
$(BUILD)/obj/collector/functions/x86_64/%.o: PART_CFLAGS = $(COLLECTOR_CFLAGS) $(call cflags_of,capstone)
# See tracer.h. Without optimisation, they would call the C library's memcmp.
$(FUNCTIONS_HOT): override CFLAGS += -O2 -DSWF_PATCHES -mgeneral-regs-only -fno-stack-protector -fno-sanitize=all
$(TRAMPOLINES): collector/functions/x86_64/trampolines.S collector/functions/x86_64/stubs.h
	@mkdir -p $(@D)
	$(CC) -Icollector -c $< -o $@
else
FUNCTIONS_OBJECTS += $(NO_PATCH)
endif

# Private copies of Capstone and the C++ demangler, if the system has such that can go into a shared library.
FUNCTIONS_STATIC := $(if $(FUNCTIONS_PATCHES),$(filter -L%,$(call libs_of,capstone)) -l:libcapstone.a) -l:libsupc++.a
FUNCTIONS_SHARED := $(if $(FUNCTIONS_PATCHES),$(call libs_of,capstone)) -lstdc++
LINK_FUNCTIONS = $(LINK_PRELOAD) -static-libgcc -Wl,-Bsymbolic-functions,--gc-sections,--exclude-libs,ALL $^
$(COLLECTOR_DIR)/functions.so: $(FUNCTIONS_OBJECTS) $(call objects_of,$(wildcard collector/launch/*.c))
	@mkdir -p $(@D)
	@$(if $(FUNCTIONS_PATCHES),:,echo "Without x86-64 and Capstone, --functions needs programs built with -finstrument-functions.")
	$(LINK_FUNCTIONS) $(FUNCTIONS_STATIC) -ldl -o $@ 2>/dev/null || $(LINK_FUNCTIONS) $(FUNCTIONS_SHARED) -ldl -o $@

COLLECTOR_FILES += $(COLLECTOR_DIR)/functions.so
# The stand-in is always compiled, so that it is checked.
collector: $(NO_PATCH)

BORROWED_OBJECTS += $(call objects_of,collector/functions/demangle.c)
