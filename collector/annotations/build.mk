ANNOTATION_HEADERS := $(patsubst collector/%,$(BUILD)/%,$(wildcard collector/include/stallwatch/*))
$(ANNOTATION_HEADERS): $(BUILD)/%: collector/%
	@mkdir -p $(@D)
	cp $< $@

COLLECTOR_FILES += $(ANNOTATION_HEADERS)
