#ifndef DETPICK_DESIGN_POOLED_BLOCKS_H
#define DETPICK_DESIGN_POOLED_BLOCKS_H

#include "core/design/relaxation.h"

namespace detpick {

// The relaxation of a blocked problem, with its loss and bound on that problem's scale.
//
// Knowing that all block effects are equal can only add information. So no blocked design beats the
// best weights for a single block whose effect has the precision of all the blocks together.
Relaxation relax_pooled(const DesignRequest& request, const Problem& blocked,
                        const Accuracy& accuracy, Context& context);

}  // namespace detpick

#endif
