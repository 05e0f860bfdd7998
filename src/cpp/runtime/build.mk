# Written by hlsport. Build with: make -f '@STEM@.mk' PLATFORM=NAME [TARGET=hw_emu]
TARGET ?= hw
KERNELS := @KERNELS@
VPP = v++ --target $(TARGET) --platform $(or $(PLATFORM),$(error set PLATFORM to a Vitis platform))
OBJECTS := $(KERNELS:%=@PLAIN@.%.xo)

@PLAIN@.xclbin: $(OBJECTS) @ESCAPED@.cfg
	$(VPP) --link --config @ESCAPED@.cfg --output $@ $(OBJECTS)

@PLAIN@.%.xo: @ESCAPED@.cpp @ESCAPED@_opencl.h
	$(VPP) --compile --kernel $* --output $@ @ESCAPED@.cpp

# Runs the test bench that a checked port comes with, on Vitis's own hls::stream.
csim: @ESCAPED@_tb.cpp @ESCAPED@.cpp @ESCAPED@_opencl.h
	$(CXX) -std=c++14 -O1 -fwrapv -ffp-contract=off -fno-strict-aliasing -pthread -I$(XILINX_HLS)/include -o @PLAIN@_tb @ESCAPED@_tb.cpp
	./@PLAIN@_tb @ESCAPED@_tb.dat

.PHONY: csim
