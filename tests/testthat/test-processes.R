# Interrupts, forks and a lack of memory all leave R usable.

test_that("an interrupt ends a search that would never finish", {
  skip_on_cran()
  skip_on_os("windows")
  skip_if_not_installed("callr")
  session <- callr::r_session$new(wait_timeout = 6e4)
  withr::defer(session$close())
  searches <- list(
    function(x, control) detpick::pick_design(x, 30, control = control),
    function(x, control) detpick::pick_diverse(x, 15, control = control),
    function(x, control) detpick::pick_variables(t(x), x[1, ] + sin(1:20), control = control),
    function(x, control) detpick::pick_variables(x[, -1], x[, 1] > x[, 2], control = control),
    function(x, control) detpick::pick_sample(x, 50, control = control),
    function(x, control) {
      detpick::pick_design(x, cost = 2 + sin(1:2000), budget = 70, control = control)
    },
    function(x, control) {
      region <- detpick::design_region(a = 0:1, b = 0:1, c = 0:1, d = 0:1, e = 0:1)
      detpick::pick_design(region, 23, ~ poly(a, b, c, d, e, degree = 2), control = control)
    }
  )
  for (search in searches) {
    environment(search) <- globalenv()
    started <- withr::local_tempfile()
    session$call(function(search, started) {
      x <- matrix(stats::rnorm(2000 * 20), 2000)
      endless <- detpick::pick_control(effort = 1e7, threads = 2, progress = TRUE)
      # The progress bar is made when the core first polls, so the interrupt lands inside the core.
      suppressMessages(trace("cli_progress_bar", bquote(file.create(.(started))),
        print = FALSE, where = asNamespace("cli")
      ))
      outcome <- tryCatch(search(x, endless), interrupt = function(signal) "interrupted")
      list(outcome, class(search(x, detpick::pick_control(effort = 0.1))))
    }, list(search, started))
    while (!file.exists(started) && session$poll_process(20) == "timeout") next
    session$interrupt()
    expect_identical(session$poll_process(6e4), "ready")
    result <- session$read()$result
    expect_identical(result[[1]], "interrupted")
    expect_match(result[[2]], "detpick_")
  }
})

test_that("forked children use threads after their parent has, and agree with it", {
  skip_on_cran()
  skip_on_os("windows")
  set.seed(1)
  x <- matrix(rnorm(3e4 * 10), ncol = 10)
  run <- function(seed) {
    set.seed(seed)
    list(
      pick_design(x, 20)$rows, pick_diverse(x, 8)$rows, dpp_sample(dpp(x), 5), coreset(x, 12)$rows,
      pick_variables(t(x[1:100, ]), x[1, ])$pip, pick_sample(x, 30)$rows,
      pick_design(design_region(a = 0:1, b = 0:1), 7, ~ a * b + I(a^2))$data
    )
  }
  in_parent <- lapply(1:2, run)
  expect_identical(parallel::mclapply(1:2, run, mc.cores = 2), in_parent)
})

test_that("a job beyond the size limit is refused before it allocates", {
  withr::local_options(detpick.max_bytes = 1e5)
  data <- data.frame(level = gl(40, 50), x = seq_len(2000))
  verbs <- list(
    function() pick_design(data, 50), function() pick_diverse(data, 5), function() dpp(data),
    function() coreset(data, 50), function() pick_variables(x ~ level, data),
    function() pick_sample(data, 50)
  )
  for (verb in verbs) expect_refusal(verb(), "detpick.max_bytes")
})

test_that("running out of memory inside the core is an error like any other", {
  skip_on_cran()
  skip_if_not(Sys.info()[["sysname"]] == "Linux" && nzchar(Sys.which("prlimit")))
  skip_if(nzchar(Sys.getenv("LD_PRELOAD")), "Sanitizers reserve more than any cap allows.")
  skip_if_not_installed("callr")
  outcomes <- callr::r(function() {
    options(detpick.max_bytes = Inf)
    x <- matrix(stats::rnorm(4e5 * 6), ncol = 6)
    detpick::pick_design(x, 10)
    size <- grep("^VmSize", readLines("/proc/self/status"), value = TRUE)
    cap <- 1024 * as.numeric(gsub("\\D", "", size)) + 3e8
    system2("prlimit", c("--pid", Sys.getpid(), sprintf("--as=%.0f", cap)))
    classes <- function(code) class(tryCatch(code, error = identity))
    list(
      classes(detpick::pick_diverse(x, 10000, kernel = "rbf", bandwidth = 1)),
      classes(detpick::pick_design(x, 1e8, replace = TRUE)),
      classes(detpick::pick_design(x, 10))
    )
  })
  expect_true("detpick_too_large" %in% outcomes[[1]])
  expect_true("detpick_too_large" %in% outcomes[[2]])
  expect_true("detpick_design" %in% outcomes[[3]])
})
