destination: site
template:
  bootstrap: 5

reference:
  - title: Optimal designs
    contents: [pick_design, design_weights, score_design, randomized_designs, effective_dimension]
  - title: Planning an experiment
    contents: [design_power, design_budget, design_variance, alias.detpick_design, run_sheet]
  - title: Diverse subsets and quotas
    contents: [pick_diverse, quota]
  - title: Sampling
    contents: [dpp, dpp_regularized, dpp_sample, dpp_inclusion]
  - title: Data in many pieces
    contents: [coreset, merge_coresets, shards]
  - title: Choosing variables
    contents:
      - pick_variables
      - credible_sets
      - predict.detpick_variables
      - drevs
      - spike_slab_log_posterior
  - title: Controls and methods
    contents:
      - pick_control
      - matches("^(print|plot|summary|as.data.frame)[.]")

articles:
  - title: Guides
    navbar: ~
    contents: [detpick, experiments, diverse-subsets, sampling, data-in-pieces, variable-selection]
  - title: The papers, reproduced
    contents: [design-paper, ensemble-paper]
