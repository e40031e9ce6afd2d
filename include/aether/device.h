// The part that NVRTC can parse: views, items and every expression, with no allocation and no standard library.
#pragma once

#include "aether/dtype/Fetch.h"
#include "aether/expr/Reduce.h"
#include "aether/view/RuntimeView.h"
#include "aether/view/TableHandle.h"
#include "aether/view/TableView.h"
#include "aether/view/WorkView.h"
