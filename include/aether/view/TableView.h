// A view of a constant table.
#pragma once

#include "aether/view/View.h"

namespace aether {

template <class T, class Extents> using TableView = View<const T, Extents, layout_right>;

} // namespace aether
