destination: site
template:
  bootstrap: 5

reference:
  - title: Optimal designs
    contents:
      - pick_design
      - design_region
      - design_weights
      - score_design
      - screening
      - budgets
      - uncertain_coefficients
      - randomized_designs
      - effective_dimension
  - title: Planning an experiment
    contents:
      - design_summary
      - design_power
      - design_budget
      - design_variance
      - alias.detpick_design
      - run_sheet
      - design_fit
  - title: Samples, diverse subsets and quotas
    contents: [pick_sample, pick_diverse, quota]
  - title: Sampling
    contents: [dpp, dpp_regularized, dpp_sample, dpp_inclusion]
  - title: Data in many pieces
    contents: [coreset, merge_coresets, shards]
  - title: Choosing variables
    contents:
      - pick_variables
      - summary_statistics
      - credible_sets
      - predict.detpick_variables
      - drevs
      - spike_slab_log_posterior
  - title: Controls and methods
    contents:
      - pick_control
      - formulas
      - matches("^(print|plot|summary|as.data.frame)[.]")

articles:
  - title: Guides
    navbar: ~
    contents:
      - detpick
      - labelling
      - experiments
      - dose-response
      - diverse-subsets
      - sampling
      - data-in-pieces
      - variable-selection
      - fine-mapping
  - title: The papers, reproduced
    contents: [design-paper, ensemble-paper]
