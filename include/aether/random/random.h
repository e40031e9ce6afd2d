// Random numbers, as expressions: v[i] = generator.normal<double, 3>(0, 1).
#pragma once

#include "aether/random/free.h"
