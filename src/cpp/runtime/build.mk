# Written by hlsport. Build with: make -f @STEM@.mk PLATFORM=NAME [TARGET=hw_emu]
TARGET ?= hw
KERNELS := @KERNELS@
VPP = v++ --target $(TARGET) --platform $(or $(PLATFORM),$(error set PLATFORM to a Vitis platform))

@STEM@.xclbin: $(KERNELS:%=@STEM@.%.xo) @STEM@.cfg
	$(VPP) --link --config @STEM@.cfg --output $@ $(filter %.xo,$^)

@STEM@.%.xo: @STEM@.cpp @STEM@_opencl.h
	$(VPP) --compile --kernel $* --output $@ $<

# Runs the test bench that a checked port comes with, on Vitis's own hls::stream.
csim: @STEM@_tb.cpp @STEM@.cpp @STEM@_opencl.h
	$(CXX) -std=c++14 -O1 -fwrapv -ffp-contract=off -fno-strict-aliasing -pthread -I$(XILINX_HLS)/include -o @STEM@_tb $<
	./@STEM@_tb @STEM@_tb.dat

.PHONY: csim
