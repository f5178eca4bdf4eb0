#ifndef DETPICK_OBJECTIVE_SPARSE_CRITERION_H
#define DETPICK_OBJECTIVE_SPARSE_CRITERION_H

#include "core/candidates/sparse_table.h"
#include "core/objective/criterion.h"

namespace detpick {

// D or a trace criterion on sparse rows, which must be well conditioned. `criterion` is posed in
// their own columns, since whitening would fill them in.
ObjectivePtr make_sparse_criterion(std::shared_ptr<const SparseTable> rows, CriterionPtr criterion);

}  // namespace detpick

#endif
