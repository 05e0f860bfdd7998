# Written by hlsport. Build with: make -f @WORD@.mk PLATFORM=NAME [TARGET=hw_emu]
TARGET ?= hw
KERNELS := @KERNELS@
VPP = v++ --target $(TARGET) --platform $(or $(PLATFORM),$(error set PLATFORM to a Vitis platform))
OBJECTS := $(KERNELS:%=@PLAIN@.%.xo)

@PLAIN@.xclbin: $(OBJECTS) @PREREQUISITE@.cfg
	$(VPP) --link --config @RECIPE@.cfg --output $@ $(OBJECTS)

$(OBJECTS): @PREREQUISITE@.cpp @PREREQUISITE@_opencl.h
@PLAIN@.%.xo:
	$(VPP) --compile --kernel $* --output $@ @RECIPE@.cpp

# Runs the test bench that a checked port comes with, on Vitis's own hls::stream.
csim: @PREREQUISITE@_tb.cpp @PREREQUISITE@.cpp @PREREQUISITE@_opencl.h
	$(CXX) -std=c++14 -O1 -fwrapv -ffp-contract=off -fno-strict-aliasing -pthread -I$(XILINX_HLS)/include -o @PLAIN@_tb @RECIPE@_tb.cpp
	./@PLAIN@_tb @RECIPE@_tb.dat

.PHONY: csim
