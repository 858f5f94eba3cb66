# For the C++ demangler.
ANALYZER_LIBS += -lstdc++
