// The adding put for any GPU.
#include "deposit.h"

KERNEL(add_indexed, IndexedArgument, putAdding)
