SIM ?= icarus
TOPLEVEL_LANG = verilog
COCOTB_TOPLEVEL = wrapper
COCOTB_TEST_MODULES = test_wrapper

# The export comes first, because the list of sources is one of the things that it writes.
-include core/sources.mk
VERILOG_SOURCES += wrapper.v

include $(shell cocotb-config --makefiles)/Makefile.sim

core/sources.mk:
	voltloom export --machine tiny --prefix plant -o core
	sed 's|^|VERILOG_SOURCES += core/|' core/files.f > $@
