// The adding put for GPUs from sm_60 on, for which the name of this file has it compiled.
#include "deposit.h"

KERNEL(add_indexed, IndexedArgument, putAdding)
