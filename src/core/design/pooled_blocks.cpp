#include "core/design/pooled_blocks.h"

#include <algorithm>

#include "core/linalg/products.h"

namespace detpick {

Relaxation relax_pooled(const DesignRequest& request, const Problem& blocked,
                        const Accuracy& accuracy, Context& context) {
  DesignRequest single = request;
  single.blocks = {{blocked.picks()},
                   blocked.blocks.precision * blocked.blocks.count(),
                   {},
                   request.blocks.constant};
  // T is linear only without blocks, which bounds it just as well.
  const bool linear = request.kind == Criterion::Kind::total_information;
  if (linear) single.blocks = {};
  Problem pooled(single, context);
  pooled.uses = std::min(blocked.uses * blocked.blocks.count(), blocked.picks());

  // The one indicator becomes an ordinary column of ones.
  Matrix rows = Matrix::Ones(pooled.size(), pooled.columns());
  multiply(pooled.x, pooled.transform, rows.leftCols(pooled.model_columns()));
  new (&pooled.x) MatrixMap(rows.data(), rows.rows(), rows.cols());
  pooled.transform = Matrix::Identity(rows.cols(), rows.cols());
  pooled.blocks = {};

  Scanner scanner(pooled);
  Relaxation relaxation = relax(pooled, accuracy, scanner, context);
  for (double* loss : {&relaxation.loss, &relaxation.bound}) {
    *loss =
        (pooled.criterion.log_value(*loss) - blocked.criterion.offset) / blocked.criterion.power;
  }
  return relaxation;
}

}  // namespace detpick
