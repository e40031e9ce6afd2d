// Banded numbers: the accuracy of a double from float arithmetic alone, for GPUs whose 64-bit arithmetic is slow. They
// have a little less than the range of a float.
#pragma once

#include "aether/banded/Accum.h"
#include "aether/banded/BandCell.h"
#include "aether/banded/BandExpLog.h"
#include "aether/banded/BandInvTrig.h"
#include "aether/banded/BandTable.h"
#include "aether/banded/BandedLimits.h"
#include "aether/banded/Ladder.h"
