# Builds the design with Intel's FPGA SDK for OpenCL. docs/migration.md takes it to Vitis.
GROUP ?= 16
FLAGS = -DGROUP=$(GROUP) -Iinclude

all: bin/smooth.aocx bin/host

bin/smooth.aocx: device/smooth.cl
	aoc $(FLAGS) device/smooth.cl -o $@

bin/host: host/main.c
	$(CC) $(FLAGS) $(shell aocl compile-config) host/main.c $(shell aocl link-config) -o $@
