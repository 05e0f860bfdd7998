#include "setup.hpp"

cl::Kernel Board::kernel(const std::string &name) const { return cl::Kernel(program, name.c_str()); }
