# For the C++ demangler, and the checksum of a debug link.
ANALYZER_LIBS += -lstdc++ -lz
