# Written by hlsport. Use: make -f @WORD@.mk [PLATFORM=NAME] [TARGET=hw_emu] GOAL
#   hls     only synthesises each kernel, which shows in minutes what Vitis makes of it
#   xclbin  links the kernels too, which takes hours for TARGET=hw
#   host    builds the host program
#   all     builds both, and the emulation configuration if the target needs one (the default)
#   run     starts the host beside the binary, with the arguments in ARGS
#   csim    runs the test bench that a checked port comes with, on Vitis's own hls::stream
PLATFORM ?= @PLATFORM@
TARGET ?= hw
KERNELS := @KERNELS@
# `hls` reads each kernel's configuration file, and needs Vitis 2023.2 or later. `classic` reads none.
FLOW ?= $(if $(shell command -v vitis-run),hls,classic)
VERSAL ?= $(strip $(foreach board,vck vek vhk vmk vpk v70 versal,$(findstring $(board),$(notdir $(PLATFORM)))))
BUILD := build/@PLAIN@/$(TARGET).$(patsubst %.xpfm,%,$(notdir $(PLATFORM)))

VPP = v++
CARD = --platform $(or $(PLATFORM),$(error set PLATFORM to a Vitis platform))
COMMON = --target $(TARGET) $(CARD) $(VPP_FLAGS)
FOLDERS = --temp_dir $(@D)/temp --log_dir $(@D)/logs --report_dir $(@D)/reports
OBJECTS := $(foreach kernel,$(KERNELS),$(BUILD)/kernels/$(kernel)/$(kernel).xo)
XCLBIN := $(BUILD)/@PLAIN@.xclbin
EMCONFIG := $(if $(filter hw,$(TARGET)),,$(BUILD)/emconfig.json)

# The banks that each card lacks. A link would find them only after the kernels are built.
@MISSING@
MISSING = $(firstword $(foreach word,$(subst _, ,$(subst ., ,$(notdir $(PLATFORM)))),$(MISSING_ON_$(word))))

# `--host` writes this file, which sets HOST_SOURCES and HOST_FLAGS. Add your own flags to CPPFLAGS.
-include @PREREQUISITE@_host.mk
HOST := build/@PLAIN@/host
HOST_LIBS ?= $(if $(XILINX_XRT),-L$(XILINX_XRT)/lib) -lOpenCL -lxrt_coreutil -pthread
HOST_OPTIONS = -O2 -MMD -MP $(if $(XILINX_XRT),-I$(XILINX_XRT)/include) $(HOST_FLAGS) $(CPPFLAGS)
object_of = $(HOST).objects/$(subst /,+,$1).o
HOST_OBJECTS := $(foreach source,$(HOST_SOURCES),$(call object_of,$(source)))

.PHONY: all hls banks xclbin host emconfig run csim clean
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

all: xclbin emconfig $(if $(HOST_SOURCES),host)
hls: $(OBJECTS)
xclbin: banks $(XCLBIN)
emconfig: $(EMCONFIG)
host: $(HOST)

$(foreach kernel,$(KERNELS),$(eval $(BUILD)/kernels/$(kernel)/$(kernel).xo: @PLAIN@.$(kernel).cfg))
$(OBJECTS): @PREREQUISITE@.cpp @PREREQUISITE@_opencl.h
	@mkdir -p $(@D)
ifeq ($(FLOW),hls)
	$(VPP) --compile --mode hls $(COMMON) --config @PLAIN@.$(notdir $(@D)).cfg --work_dir $(@D)
else
	$(VPP) --compile $(COMMON) $(FOLDERS) --kernel $(notdir $(@D)) --output $@ @RECIPE@.cpp
endif

banks:
	@if $(if $(MISSING),grep -E '^sp=.*:($(MISSING))' @RECIPE@.cfg,false); then \
		echo '$(notdir $(PLATFORM)) lacks these banks: port again with --platform, or set them with --bank' >&2; exit 1; fi

$(XCLBIN): $(OBJECTS) @PREREQUISITE@.cfg
ifeq ($(VERSAL),)
	$(VPP) --link $(COMMON) $(FOLDERS) --config @RECIPE@.cfg --output $@ $(OBJECTS)
else
	$(VPP) --link $(COMMON) $(FOLDERS) --config @RECIPE@.cfg --output $(@:.xclbin=.xsa) $(OBJECTS)
	$(VPP) --package $(COMMON) $(FOLDERS) --package.out_dir $(@D)/package $(PACKAGE_FLAGS) --output $@ $(@:.xclbin=.xsa)
endif

$(BUILD)/emconfig.json:
	@mkdir -p $(@D)
	emconfigutil $(CARD) --od $(@D)

$(foreach source,$(HOST_SOURCES),$(eval $(call object_of,$(source)): SOURCE := $(source)))
$(foreach source,$(HOST_SOURCES),$(eval $(call object_of,$(source)): $(source)))
-include $(HOST_OBJECTS:.o=.d)
$(HOST_OBJECTS):
	@mkdir -p $(@D)
	$(if $(filter %.c,$(SOURCE)),$(CC) $(CFLAGS),$(CXX) -std=c++17 $(CXXFLAGS)) $(HOST_OPTIONS) -c -o $@ $(SOURCE)

$(HOST): $(HOST_OBJECTS)
	$(CXX) $(LDFLAGS) -o $@ $(or $(HOST_OBJECTS),$(error port with --host, or set HOST_SOURCES)) $(HOST_LIBS)

# XRT looks for emconfig.json beside the program, and many hosts look for the binary there.
run: host xclbin emconfig
	cp -f $(HOST) $(BUILD)/host
	cd $(BUILD) && $(if $(EMCONFIG),XCL_EMULATION_MODE=$(TARGET) EMCONFIG_PATH="$$PWD") ./host $(ARGS)

csim: @PREREQUISITE@_tb.cpp @PREREQUISITE@.cpp @PREREQUISITE@_opencl.h
	@mkdir -p build/@PLAIN@
	$(CXX) -std=c++14 -O1 -fwrapv -ffp-contract=off -fno-strict-aliasing -pthread -I$(XILINX_HLS)/include -o build/@PLAIN@/bench @RECIPE@_tb.cpp
	build/@PLAIN@/bench @RECIPE@_tb.dat

# A link takes hours, so this removes only the build for one target and platform.
clean:
	rm -rf build/@PLAIN@/$(TARGET).$(patsubst %.xpfm,%,$(notdir $(lastword $(CARD))))
