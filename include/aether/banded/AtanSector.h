// An include path of the original. What it declared is in the header below.
#pragma once

#include "aether/banded/BandInvTrig.h"
