expect_working_methods <- function(object) {
  expect_output(print(object))
  for (generic in c("summary", "plot", "as.data.frame", "tidy", "glance")) {
    own <- paste0(generic, ".", class(object)) %in% ls(asNamespace("detpick"))
    if (any(own)) expect_error(capture.output(match.fun(generic)(object)), NA)
  }
  if (inherits(object, "detpick_dpp")) expect_length(dpp_sample(object, 2), 2)
  if (inherits(object, "detpick_variables")) expect_gte(NROW(credible_sets(object)), 1)
}

for (path in Sys.glob(test_path("fixtures", "format-*.rds"))) {
  saved <- readRDS(path)

  test_that(paste("objects in", basename(path), "give the same figures"), {
    skip_if_not_installed("future.apply")
    figures <- saved_figures(saved$objects)
    for (name in names(saved$figures)) {
      expect_equal(figures[[name]], saved$figures[[name]], tolerance = 1e-6, label = name)
    }
  })

  test_that(paste("objects in", basename(path), "work with all of their methods"), {
    withr::local_pdf(NULL)
    objects <- c(saved$objects, saved$objects$coresets, saved$objects$diverse_coresets)
    for (object in Filter(function(object) any(grepl("detpick", class(object))), objects)) {
      expect_working_methods(object)
    }
    for (design in saved$objects[c("design", "shifted_design", "coded_design", "split_plot")]) {
      expect_true(all(design_power(design)$power >= 0.05))
      expect_setequal(run_sheet(design)$a, design$data$a)
    }
  })
}
