#include "parser/amdgpu/kernel_lowering.h"
